"""Where gatecrew keeps its data."""

from pathlib import Path

from pydantic import Field, field_validator

from gatecrew.settings.environment import FromEnvironment


class StorageSettings(FromEnvironment):
    data_dir: Path = Field(default=Path("~/.local/share/gatecrew"), validate_default=True)

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()
