"""The base of the operator's settings, which come from `GATECREW_*` variables alone."""

from typing import Self

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from gatecrew.pipeline.value import Problem


class FromEnvironment(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GATECREW_", env_ignore_empty=True, frozen=True, protected_namespaces=()
    )

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            # Values stay out of the message, since some are secrets.
            faults = [
                f"GATECREW_{str(fault['loc'][0]).upper()}: {fault['msg']}" if fault["loc"] else fault["msg"]
                for fault in error.errors()
            ]
            raise Problem("\n".join(["Check these settings, in the environment or .env:", *faults])) from None
