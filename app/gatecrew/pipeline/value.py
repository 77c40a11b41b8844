"""The base of everything that is stored in a ledger or an inbox."""

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Problem(Exception):
    """Something that a person can put right. The message says what happened and what to do next."""
