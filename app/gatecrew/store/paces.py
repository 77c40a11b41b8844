"""Each installation's latest writes to GitHub, for all the processes that share a database."""

from collections.abc import Callable

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from gatecrew.pipeline.pace import Pace
from gatecrew.store import tables
from gatecrew.store.database import Database
from gatecrew.store.workers import NOW


class SharedPace:
    def __init__(self, database: Database, installation: int) -> None:
        self._database, self._installation = database, installation

    async def change(self, step: Callable[[Pace, float], tuple[Pace, float]]) -> float:
        """It is a write like any other, so a dismissed worker gets no turn."""
        stored = select(tables.paces.c.pace).filter_by(installation=self._installation).scalar_subquery()

        def change(connection: Connection) -> float:
            text, now = connection.execute(select(stored, NOW)).one()
            before = Pace.model_validate_json(text or "{}")
            after, wait = step(before, now)
            if after != before:
                values = {"pace": after.model_dump_json()}
                row = insert(tables.paces).values(installation=self._installation, **values)
                connection.execute(row.on_conflict_do_update(index_elements=["installation"], set_=values))
            return wait

        return await self._database.write(change)
