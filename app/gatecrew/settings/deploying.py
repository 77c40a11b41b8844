"""Where the operator lets deployments, and the checks on them, be sent."""

import re
from typing import Annotated, Self

from pydantic import AliasChoices, Field, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode, SettingsConfigDict

from gatecrew.settings.environment import FromEnvironment
from gatecrew.settings.forms import Address, Number


class DeploySettings(FromEnvironment):
    model_config = SettingsConfigDict(validate_by_name=True)

    dashboard_url: Address = Field(
        default="", validation_alias=AliasChoices("GATECREW_DEPLOY_DASHBOARD_URL", "DEPLOY_DASHBOARD_URL")
    )
    deploy_secret: SecretStr = SecretStr("")
    """Signs what is sent to the dashboard."""
    health_urls: Annotated[tuple[Address, ...], NoDecode] = ()
    """Health and version checks go only to these addresses, and to paths below them."""
    drift_seconds: Number = Field(default=86400, gt=0)
    deploy_poll_seconds: Number = Field(default=15, gt=0)

    @field_validator("health_urls", mode="before")
    @classmethod
    def _listed(cls, urls: object) -> object:
        return re.findall(r"[^,\s]+", urls) if isinstance(urls, str) else urls

    @field_validator("health_urls")
    @classmethod
    def _prefixes(cls, urls: tuple[str, ...]) -> tuple[str, ...]:
        if any(not url or re.search(r"[?*]", url) for url in urls):
            raise ValueError("each is a host and perhaps a path, with no `?` or `*`")
        return urls

    @model_validator(mode="after")
    def _signed(self) -> Self:
        if self.dashboard_url and not self.deploy_secret.get_secret_value().strip():
            raise ValueError("DEPLOY_DASHBOARD_URL needs GATECREW_DEPLOY_SECRET, to sign what is sent there")
        return self
