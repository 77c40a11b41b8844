"""Other projects, installed by name, each in a folder of its own that git ignores."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

FOLDER = Path(os.environ.get("BENCHMARK_PEERS", Path(__file__).parent.parent / ".tools" / "peers"))


def installed(name: str, install: Callable[[Path], object]) -> Path:
    """The peer's folder, which `install` fills the first time. Put the version in the name."""
    folder = FOLDER / name
    if not (done := folder / ".installed").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        install(folder)
        done.touch()
    return folder
