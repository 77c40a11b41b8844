"""Reads the server's database, which can be done while the server runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from gatecrew.cli.dotenv import load_own_dotenv
from gatecrew.pipeline.value import Problem
from gatecrew.settings.storage import StorageSettings
from gatecrew.store.database import SERVERS_FILE, Database
from gatecrew.store.store import Store


@asynccontextmanager
async def servers_store() -> AsyncIterator[Store]:
    await load_own_dotenv()
    path = StorageSettings.load().data_dir / SERVERS_FILE
    if not path.exists():
        raise Problem(f"There is no database at {path}. Set GATECREW_DATA_DIR to the server's.")
    with closing(Database(path)) as database:
        yield Store.of(database)
