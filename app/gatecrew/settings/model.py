"""Which models the agents use, and the bounds on them."""

from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from gatecrew.pipeline.value import Problem
from gatecrew.settings.environment import FromEnvironment

Tier = Literal["fast", "default", "deep"]
KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "bedrock": (
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
    ),
}


class ModelSettings(FromEnvironment):
    model: str = ""
    """`provider:name`. There is no default, since providers retire names."""
    model_fast: str = ""
    model_deep: str = ""
    model_base_url: str = Field(default="", repr=False)

    model_context_tokens: int | None = Field(default=None, ge=4096)
    model_vision: bool | None = None
    """Whether the models can see pictures. If unset, each is sent them unless it is known not to."""
    model_output_tokens: PositiveInt = 16_000
    model_timeout_seconds: PositiveFloat = 300
    model_attempts: PositiveInt = 4
    model_retry_seconds: NonNegativeFloat = 2
    """The wait before a second attempt. It doubles for each later one."""

    model_input_usd: NonNegativeFloat | None = None
    """Prices are for a million tokens."""
    model_cached_usd: NonNegativeFloat | None = None
    model_output_usd: NonNegativeFloat | None = None

    agent_requests: PositiveInt = 150
    agent_output_tokens: PositiveInt = 200_000
    agent_seconds: PositiveFloat = 3600
    agent_command_seconds: PositiveFloat = 600
    agent_deny: str = ""
    """Categories and tools that no agent may have, with commas between."""
    mcp_servers_file: Path | None = None

    @field_validator("model", "model_fast", "model_deep")
    @classmethod
    def _provider_and_name(cls, value: str) -> str:
        provider, _, name = (part.strip() for part in value.partition(":"))
        if value and not (provider and name):
            raise ValueError(
                "write it as provider:name, where provider is anthropic, openai, google or bedrock"
            )
        return value and f"{provider.lower()}:{name}"

    @field_validator("model_base_url")
    @classmethod
    def _address(cls, value: str) -> str:
        address = urlsplit(value.strip())
        if value and not (address.scheme in ("http", "https") and address.hostname):
            raise ValueError("write the whole address, such as http://127.0.0.1:8081/v1")
        return value.strip()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.model_input_usd is None) != (self.model_output_usd is None):
            raise ValueError("set both GATECREW_MODEL_INPUT_USD and GATECREW_MODEL_OUTPUT_USD, or neither")
        providers = {
            name.partition(":")[0] for name in (self.model, self.model_fast, self.model_deep) if name
        }
        if self.model_base_url and len(providers) > 1:
            # Or one provider's key would be sent to another's address.
            raise ValueError(
                "GATECREW_MODEL_BASE_URL is one address, but the tiers name several providers; "
                "use a provider's own variable instead, such as OPENAI_BASE_URL"
            )
        return self

    def model_for(self, tier: Tier) -> str:
        if not self.model:
            raise Problem(
                "No model is set. Set GATECREW_MODEL to provider:name, "
                "where provider is anthropic, openai, google or bedrock."
            )
        return {"fast": self.model_fast, "deep": self.model_deep}.get(tier) or self.model
