"""Works through the inbox: acts on each intent, and sends its one reaction or reply."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from gatecrew.github import marked
from gatecrew.github.errors import Gone, is_passing
from gatecrew.github.place import Places
from gatecrew.pipeline.entries import Cancelled
from gatecrew.pipeline.intents import Added, Changed, Clicked, Command, Queued, Removed, Start, Unlabelled
from gatecrew.pipeline.value import Problem
from gatecrew.runner.stopping import cancel
from gatecrew.service import labels, pulls, welcome
from gatecrew.service.changes import changed
from gatecrew.service.commands import clicked, commanded
from gatecrew.service.desk import Desk, apology
from gatecrew.service.faults import back_off
from gatecrew.store.inbox import Inbox, Letter, Phase, Reply
from gatecrew.store.store import Store

# GitHub itself keeps a delivery for three days.
_OUTAGE_SECONDS = 3 * 24 * 3600
_TRIES = 4
LOST_ACCESS = "The App lost its access to the repository"
log = structlog.get_logger()


@dataclass(frozen=True)
class Intake:
    inbox: Inbox
    places: Places
    store: Store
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
            if phase == "handle" and isinstance(letter.intent, Start | Command | Clicked):
                self.answered(subject)
            if self.inbox.flooded:
                return

    async def _handle(self, letter: Letter) -> None:
        intent, reply = letter.intent, None
        if isinstance(intent, Removed):
            await self._removed(intent)
        elif isinstance(intent, Added):
            if await self.places.app.serves(intent.repository):
                api = self.places.app.repository(intent.repository)
                # Putting a letter off counts as a try, so it waits once, and the rest of its line with it.
                if not letter.failures and (pause := welcome.pause_before(intent, api)):
                    await self.inbox.finish(letter, "handle", pause)
                    return
                await welcome.create_labels(api)
        elif letter.repository and not await self.places.app.serves(letter.repository):
            log.warning(
                "ignored: GATECREW_ACCOUNTS does not name its owner", repository=letter.repository.full_name
            )
            for run in await self.store.runs.live(letter.repository.id):
                await cancel(
                    run, self.store.ledgers, Cancelled(reason="This server does not serve its owner")
                )
        elif letter.repository:
            await self.store.runs.relocate(letter.repository)
            reply = await _carry_out(Desk(letter, letter.repository, self.places, self.store))
        await self.inbox.handled(letter, reply)

    async def _removed(self, removed: Removed) -> None:
        for run in await self.store.runs.of_installation(removed.installation):
            if not removed.repositories or run.repository.id in removed.repositories:
                await cancel(run, self.store.ledgers, Cancelled(reason=LOST_ACCESS))

    async def _reply(self, letter: Letter) -> None:
        intent, reply = letter.intent, letter.reply
        if letter.repository and reply and isinstance(intent, Start | Command | Clicked):
            api = self.places.app.repository(letter.repository)
            reacted = (
                isinstance(intent, Command)
                and reply.reaction
                and await api.react(intent.source, reply.reaction)
            )
            if not reacted:
                login, key = (await self.places.app.identity()).login, reply.key or f"reply {letter.key}"
                number = reply.number if isinstance(intent, Clicked) else intent.number
                await marked.comment_once(api, login, number, key, reply.text or "Done.")
        await self.inbox.finish(letter, "reply")


async def _carry_out(desk: Desk) -> Reply | None:
    match intent := desk.letter.intent:
        case Start():
            return await labels.labelled(desk, intent)
        case Command():
            return await commanded(desk, intent)
        case Clicked():
            return await clicked(desk, intent)
        case Unlabelled():
            await labels.unlabelled(desk, intent)
        case Changed():
            await changed(desk, intent)
        case Queued():
            await pulls.queued(desk, intent)
    return None


def _worth_another_try(letter: Letter, error: Exception) -> bool:
    if is_passing(error):
        return time.time() - letter.received_at < _OUTAGE_SECONDS
    return not isinstance(error, Problem) and letter.failures < _TRIES


def _apology(letter: Letter, error: Exception) -> Reply | None:
    if isinstance(error, Gone) or not isinstance(letter.intent, Start | Command):
        return None
    if isinstance(letter.intent, Command) and letter.intent.implied:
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
    return Reply(text=apology(cause, again), key=key)
