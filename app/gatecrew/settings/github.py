"""How to reach GitHub, and as which App."""

from pathlib import Path

from pydantic import Field, HttpUrl, SecretStr, field_validator

from gatecrew.settings.environment import FromEnvironment


class GitHubSettings(FromEnvironment):
    app_id: int = Field(gt=0)
    private_key_file: Path
    webhook_secret: SecretStr
    github_api_url: str = "https://api.github.com"
    """On GitHub Enterprise Server, `https://HOST/api/v3`."""
    write_interval: float = Field(default=1, ge=0, allow_inf_nan=False)
    """Seconds between writes. Below 1, for a server without GitHub's limits, ours rise to match."""
    accounts: str = ""
    """Whose repositories it serves, apart by commas; `*` for anyone's. By default, the App's owner's."""

    def serves(self, account: str, owner: str) -> bool:
        named = (self.accounts or owner).casefold().replace(",", " ").replace("@", "").split()
        return "*" in named or account.casefold() in named

    @property
    def graphql_url(self) -> str:
        on_server = self.github_api_url.endswith("/api/v3")
        return f"{self.github_api_url.removesuffix('/v3') if on_server else self.github_api_url}/graphql"

    @field_validator("private_key_file")
    @classmethod
    def _expanded(cls, path: Path) -> Path:
        return path.expanduser()

    @field_validator("webhook_secret")
    @classmethod
    def _not_blank(cls, secret: SecretStr) -> SecretStr:
        if not secret.get_secret_value().strip():
            raise ValueError("it must not be empty, or anyone could send webhooks")
        return secret

    @field_validator("github_api_url")
    @classmethod
    def _an_address(cls, url: str) -> str:
        return str(HttpUrl(url)).rstrip("/")
