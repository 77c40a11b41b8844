"""Works through the inbox: acts on each intent, and sends its one reaction or reply."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from gatecrew.github import marked
from gatecrew.github.errors import Gone, is_passing
from gatecrew.github.place import Places, cancel
from gatecrew.pipeline.entries import Cancelled
from gatecrew.pipeline.intents import Changed, Command, Removed, Start, Unlabelled
from gatecrew.pipeline.value import Problem
from gatecrew.render.markdown import notice
from gatecrew.service import labels
from gatecrew.service.commands import commanded
from gatecrew.service.desk import Desk
from gatecrew.store.inbox import Inbox, Letter, Phase, Reply
from gatecrew.store.ledgers import Ledgers
from gatecrew.store.runs import Runs

# GitHub itself keeps a delivery for three days.
_OUTAGE_SECONDS = 3 * 24 * 3600
_TRIES = 4
LOST_ACCESS = "The App lost its access to the repository"
log = structlog.get_logger()


def back_off(failures: int) -> float:
    return float(min(2**failures, 60))


@dataclass(frozen=True)
class Intake:
    inbox: Inbox
    places: Places
    ledgers: Ledgers
    runs: Runs
    moved: Callable[[str], None]
    answered: Callable[[str], None]

    async def handle(self, subject: str) -> None:
        await self._each(subject, "handle", self._handle)

    async def reply(self, subject: str) -> None:
        await self._each(subject, "reply", self._reply)

    async def _each(self, subject: str, phase: Phase, act: Callable[[Letter], Awaitable[None]]) -> None:
        while letter := await self.inbox.next(subject, phase):
            try:
                await act(letter)
            except Exception as error:
                if not isinstance(error, Problem):
                    log.exception("intent failed", key=letter.key)
                if _worth_another_try(letter, error):
                    await self.inbox.finish(letter, phase, back_off(letter.failures))
                    return
                log.warning("intent not carried out", key=letter.key, cause=str(error))
                if phase == "handle":
                    await self.inbox.handled(letter, _apology(letter, error))
                else:
                    await self.inbox.finish(letter, phase)
            if phase == "handle" and isinstance(letter.intent, Start | Command):
                self.answered(subject)

    async def _handle(self, letter: Letter) -> None:
        intent, reply = letter.intent, None
        if isinstance(intent, Removed):
            await self._removed(intent)
        elif letter.repository:
            desk = Desk(letter, letter.repository, self.places, self.ledgers, self.runs)
            await self.runs.relocate(letter.repository)
            match intent:
                case Start():
                    reply = await labels.labelled(desk, intent)
                case Unlabelled():
                    await labels.unlabelled(desk, intent)
                case Command():
                    reply = await commanded(desk, intent)
                case Changed():
                    await self._changed(desk, intent)
        await self.inbox.handled(letter, reply)

    async def _changed(self, desk: Desk, changed: Changed) -> None:
        runs = await self.runs.about(desk.repository.id, changed.number, changed.branch, changed.commit)
        if not runs:
            return
        self.places.app.repository(desk.repository)
        if changed.sender == (await self.places.app.identity()).login:
            return
        for run in runs:  # first, since the publisher checks a green run by itself, and never gives up
            await self.runs.look_again(run.id)
            self.moved(run.id)
        place = await desk.place()
        for run in runs:
            await place.catch_up(run, self.ledgers)

    async def _removed(self, removed: Removed) -> None:
        for run in await self.runs.of_installation(removed.installation):
            if not removed.repositories or run.repository.id in removed.repositories:
                await cancel(run, self.ledgers, Cancelled(reason=LOST_ACCESS))

    async def _reply(self, letter: Letter) -> None:
        intent, reply = letter.intent, letter.reply
        if letter.repository and reply and isinstance(intent, Start | Command):
            api = self.places.app.repository(letter.repository)
            reacted = (
                isinstance(intent, Command)
                and reply.reaction
                and await api.react(intent.source, reply.reaction)
            )
            if not reacted:
                login, key = (await self.places.app.identity()).login, reply.key or f"reply {letter.key}"
                await marked.comment_once(api, login, intent.number, key, reply.text or "Done.")
        await self.inbox.finish(letter, "reply")


def _worth_another_try(letter: Letter, error: Exception) -> bool:
    if is_passing(error):
        return time.time() - letter.received_at < _OUTAGE_SECONDS
    return not isinstance(error, Problem) and letter.failures < _TRIES


def _apology(letter: Letter, error: Exception) -> Reply | None:
    if isinstance(error, Gone) or not isinstance(letter.intent, Start | Command):
        return None
    cause = (
        str(error)
        if isinstance(error, Problem)
        else "gatecrew met an unexpected error; its log has the details."
    )
    again = "take the label off and put it on again" if isinstance(letter.intent, Start) else "say it again"
    # An issue made with three labels sends three deliveries, and needs one reply.
    key = (
        f"label {letter.intent.at.isoformat()}" if isinstance(letter.intent, Start) else f"reply {letter.key}"
    )
    return Reply(text=f"I did nothing. {notice(cause)}\n\nWhen that is put right, {again}.", key=key)
