"""The sandbox of a process that leaves repositories' code to others."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

from gatecrew.workspace.sandbox import Job, NoSandbox, Sandbox


class Closed(Sandbox):
    isolated = True

    def inside(self, folder: Path) -> str:
        return str(folder)

    @property
    def toolchains(self) -> Mapping[str, str]:
        return {}

    def _launch(self, job: Job, env: Mapping[str, str], cleanup: ExitStack) -> NoReturn:
        raise NoSandbox("This server was started with --no-stages, and runs no command.")
