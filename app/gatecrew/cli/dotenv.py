"""The operator's `.env`, and under it what the set-up page stored."""

from pathlib import Path

from dotenv import load_dotenv

from gatecrew.evidence.local import Checkout
from gatecrew.pipeline.value import Problem
from gatecrew.settings import stored
from gatecrew.settings.storage import StorageSettings


async def load_own_dotenv() -> None:
    """From this folder, unless git tracks it: a repository must not say where keys and code are sent."""
    try:
        tracked = await Checkout(Path.cwd()).git("ls-files", "--", ":(icase).env")
    except Problem:
        tracked = ""
    if not tracked:
        load_dotenv(Path(".env"), encoding="utf-8-sig", interpolate=False)
    stored.apply(StorageSettings.load().data_dir)
