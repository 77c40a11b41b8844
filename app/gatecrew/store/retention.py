"""Deletes the rows that nothing will need again. Ledgers are kept for good."""

from sqlalchemy import Connection, delete

from gatecrew.store import tables
from gatecrew.store.database import Database


async def forget_deliveries(database: Database, before: float) -> None:
    inbox = tables.inbox.c
    old = (inbox.received_at < before) & inbox.handle_at.is_(None) & inbox.reply_at.is_(None)
    await database.write(lambda connection: connection.execute(delete(tables.inbox).where(old)))


async def forget_spent_work(database: Database) -> None:
    def change(connection: Connection) -> None:
        connection.execute(delete(tables.chores).where(tables.chores.c.due_at.is_(None)))

    await database.write(change)
