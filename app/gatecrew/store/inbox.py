"""Intents on disk: each is stored once, handled in order for its subject, and answered once."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import Connection, func, select, update
from sqlalchemy.dialects import postgresql, sqlite

from gatecrew.pipeline.intents import Asked, Changed, Clicked, Command, Intent, Queued, Removed, Repository
from gatecrew.pipeline.value import Value
from gatecrew.store import tables
from gatecrew.store.database import Database

_inbox = tables.inbox.c
_INTENT: TypeAdapter[Intent] = TypeAdapter(Intent)
Phase = Literal["handle", "reply"]
_Row = dict[str, object]


class Reply(Value):
    """A reaction, or a comment that is made only if none with its key is there."""

    reaction: str = ""
    text: str = ""
    key: str = ""
    number: int = 0
    """Where it goes, if its intent does not say."""


@dataclass(frozen=True)
class Letter:
    sequence: int
    key: str
    received_at: float
    failures: int
    repository: Repository | None
    intent: Intent
    reply: Reply | None


def handled(letter: Letter, reply: Reply | None) -> Callable[[Connection], None]:
    """The change that marks a letter handled, for the transaction that acts on it."""
    answer = {"reply": reply.model_dump_json(), "reply_at": time.time()} if reply else {}
    unhandled = (_inbox.sequence == letter.sequence) & _inbox.handle_at.is_not(None)

    def change(connection: Connection) -> None:
        connection.execute(update(tables.inbox).where(unhandled).values(handle_at=None, failures=0, **answer))

    return change


class Inbox:
    def __init__(self, database: Database, arrived: Callable[[str], None]) -> None:
        """`arrived` hears of each subject that has new letters."""
        self._database = database
        self._arrived = arrived
        self._insert = (
            (postgresql if database.shared else sqlite).insert(tables.inbox).on_conflict_do_nothing()
        )
        self._batch: list[_Row] = []
        self._stored: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()

    async def accept(self, delivery: str, asked: Asked) -> None:
        """Returns once the intents are on disk. Deliveries that arrive together share one commit."""
        self._batch += [_row(delivery, index, asked) for index in range(len(asked.intents))]
        self._stored = self._stored or asyncio.create_task(self._commit())
        await asyncio.shield(self._stored)

    async def _commit(self) -> None:
        async with self._turn:
            batch, self._batch, self._stored = self._batch, [], None
            await self._database.put(lambda connection: connection.execute(self._insert, batch))
        for subject in {str(row["subject"]) for row in batch}:
            self._arrived(subject)

    async def due(self, phase: Phase) -> list[str]:
        due = _inbox[f"{phase}_at"]
        first = select(func.min(_inbox.sequence)).where(due > 0).group_by(_inbox.subject)
        query = select(_inbox.subject).where(_inbox.sequence.in_(first), due <= time.time())
        return await self._database.read(lambda connection: list(connection.scalars(query)))

    async def watched(self) -> tuple[float, float]:
        """When this inbox was made, and when failed deliveries were last looked for."""
        since, until = await self._database.read(
            lambda connection: connection.execute(select(tables.watched)).one()
        )
        return since, until

    async def watched_until(self, moment: float) -> None:
        await self._database.write(
            lambda connection: connection.execute(update(tables.watched).values(until=moment))
        )

    async def next(self, subject: str, phase: Phase) -> Letter | None:
        """The subject's oldest letter in that phase, unless it waits to be tried again."""
        due = _inbox[f"{phase}_at"]
        query = (
            select(tables.inbox).where(_inbox.subject == subject, due.is_not(None)).order_by(_inbox.sequence)
        )
        row = await self._database.read(lambda connection: connection.execute(query.limit(1)).first())
        if row is None or row._mapping[due] > time.time():
            return None
        repository = Repository.model_validate_json(row.repository) if row.repository else None
        reply = Reply.model_validate_json(row.reply) if row.reply else None
        intent = _INTENT.validate_json(row.intent)
        return Letter(row.sequence, row.key, row.received_at, row.failures, repository, intent, reply)

    async def handled(self, letter: Letter, reply: Reply | None) -> None:
        await self._database.write(handled(letter, reply))

    async def finish(self, letter: Letter, phase: Phase, again_in: float | None = None) -> None:
        due = None if again_in is None else time.time() + again_in
        values = {f"{phase}_at": due, "failures": letter.failures + (due is not None)}
        change = update(tables.inbox).filter_by(sequence=letter.sequence).values(values)
        await self._database.write(lambda connection: connection.execute(change))


def _row(delivery: str, index: int, asked: Asked) -> _Row:
    intent, repository = asked.intents[index], asked.repository
    key, place = f"{delivery}/{index}", repository.id if repository else 0
    if isinstance(intent, Command):
        # The signature does not cover the delivery's id, so a command is known by its comment.
        key = f"{place}/{intent.source.kind}/{intent.source.id}/{index}"
    if isinstance(intent, Removed):
        subject = f"installation/{intent.installation}"
    elif isinstance(intent, Clicked):
        subject = f"{place}/{intent.source.commit}"
    elif isinstance(intent, Queued) or (isinstance(intent, Changed) and not intent.number):
        subject = f"{place}/{intent.branch or intent.commit}"
    else:
        subject = f"{place}/{intent.number}"
    now = time.time()
    return {
        "key": key,
        "subject": subject,
        "received_at": now,
        "repository": repository and repository.model_dump_json(),
        "intent": intent.model_dump_json(),
        "handle_at": now,
        "failures": 0,
    }
