"""The database file: opened, migrated, and used off the event loop."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DatabaseError

from gatecrew.pipeline.value import Problem

T = TypeVar("T")
SERVERS_FILE = "gatecrew.db"


def sqlite_engine(path: Path, *, durable: bool) -> Engine:
    """A durable commit survives a power cut. Any commit survives the death of the process."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    engine = create_engine(URL.create("sqlite", database=str(path)), pool_size=8, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = "IMMEDIATE"
        connection.execute("PRAGMA busy_timeout=30000")
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
        connection.execute("PRAGMA foreign_keys=ON")

    return engine


class Database:
    def __init__(self, path: Path) -> None:
        self._engine = sqlite_engine(path, durable=True)
        # SQLite takes one writer at a time. Queueing here is quicker than its own retry loop.
        self._writer = ThreadPoolExecutor(1, "database")
        try:
            self._write(_migrate)
        except CommandError as error:
            raise Problem(f"{path} is from a newer gatecrew ({error}). Run that version.") from None
        except DatabaseError as error:
            raise Problem(f"{path} cannot be opened: {error.orig}.") from None

    async def read(self, query: Callable[[Connection], T]) -> T:
        def run() -> T:
            with self._engine.connect() as connection:
                return query(connection)

        return await asyncio.to_thread(run)

    async def write(self, change: Callable[[Connection], T]) -> T:
        """One transaction, in which nothing that `change` reads can move."""
        return await asyncio.get_running_loop().run_in_executor(self._writer, self._write, change)

    def _write(self, change: Callable[[Connection], T]) -> T:
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return change(connection)

    def close(self) -> None:
        self._writer.shutdown()
        self._engine.dispose()


def _migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")
