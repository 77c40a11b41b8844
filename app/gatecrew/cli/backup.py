"""`gatecrew backup`."""

import asyncio
from contextlib import closing
from pathlib import Path

from gatecrew.cli.dotenv import load_own_dotenv
from gatecrew.cli.stored import existing_database, explaining
from gatecrew.pipeline.value import Problem
from gatecrew.render.words import counted
from gatecrew.settings.storage import StorageSettings
from gatecrew.store.backup import back_up


def backup(file: Path, /) -> None:
    """It holds every ledger and all code that is not yet pushed, but no key.

    Parameters
    ----------
    file
        Where to put it. No file is overwritten.
    """
    asyncio.run(load_own_dotenv())
    if file.exists():
        raise Problem(f"{file} is there already. Give the backup another name.")
    with explaining(f"Cannot write {file}"), closing(existing_database(StorageSettings.load())) as database:
        runs = back_up(database, file.absolute())
    print(f"{file} holds the database, with {counted(runs, 'run')}.")
