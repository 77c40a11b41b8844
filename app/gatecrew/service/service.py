"""The running App: the store, the queues and the jobs, put together."""

import asyncio
import fcntl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from pathlib import Path

import structlog

from gatecrew.agents.assignment import Player
from gatecrew.github.ci import watch_ci
from gatecrew.github.client import GitHubApp
from gatecrew.github.errors import SETTLE_SECONDS, Gone, is_refusal
from gatecrew.github.place import Places
from gatecrew.github.publishing.board import Interrupted, hold_up
from gatecrew.github.publishing.publisher import publish
from gatecrew.github.watch import Watch, cancel
from gatecrew.pipeline.entries import Cancelled, Failure
from gatecrew.pipeline.intents import Repository
from gatecrew.pipeline.steps import Step
from gatecrew.pipeline.value import Problem
from gatecrew.runner.advance import advance
from gatecrew.runner.crew import Crew, end_step
from gatecrew.runner.family import Family, hand_down
from gatecrew.runner.site import Site
from gatecrew.service.chores import Caretaker
from gatecrew.service.deploying import steps as deploying
from gatecrew.service.intake import LOST_ACCESS, Intake, back_off
from gatecrew.service.office import Office
from gatecrew.service.outside import Outside
from gatecrew.service.queues import Queues
from gatecrew.service.redelivery import ask_again
from gatecrew.settings.budget import BudgetSettings
from gatecrew.settings.deploying import DeploySettings
from gatecrew.settings.github import GitHubSettings
from gatecrew.settings.server import ServerSettings
from gatecrew.store.database import SERVERS_FILE, Database
from gatecrew.store.inbox import Inbox
from gatecrew.store.runs import Duty, Run
from gatecrew.store.store import Store
from gatecrew.workspace.sandbox import Sandbox

_SWEEP_SECONDS = 1
_RECHECK_SECONDS = 30
_SHARED_SECONDS = 120
_REFUSED_SECONDS = 600
_PUBLISH_TRIES = 30
_REDELIVERY_SECONDS = 300
_TIDY_SECONDS = 3600
# Well past the time for which GitHub can send a delivery again.
_INBOX_DAYS = 30
log = structlog.get_logger()


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await chore()
        except Problem as problem:
            log.warning("a chore failed", cause=str(problem))
        except Exception:
            log.exception("a chore failed")
        await asyncio.sleep(seconds)


class Service:
    def __init__(
        self, database: Database, places: Places, player: Player, caps: BudgetSettings, outside: Outside
    ) -> None:
        self._queues = queues = Queues()
        self.places, self._outside = places, outside
        self.store = store = Store.of(database, self._moved, partial(queues.ask, "chore"))
        self.runs, self.ledgers = store.runs, store.ledgers
        self._crew = Crew(store, player, caps)
        self.inbox = Inbox(database, partial(queues.ask, "handle"))
        self._intake = Intake(self.inbox, places, store, partial(queues.ask, "reply"))

    @asynccontextmanager
    async def working(self, folder: Path, settings: ServerSettings) -> AsyncIterator[None]:
        intake = self._intake
        await self._queues.launch(
            folder / "queues.db",
            {
                "handle": intake.handle,
                "reply": intake.reply,
                "advance": self._advance,
                "publish": self._publish,
                "chore": Caretaker(self.store, self._office).do,
            },
            self._perform,
            settings.steps,
            settings.steps_per_installation,
        )
        chores = [
            asyncio.create_task(_every(_SWEEP_SECONDS, self._sweep)),
            asyncio.create_task(_every(_REDELIVERY_SECONDS, partial(ask_again, self.places.app, self.inbox))),
            asyncio.create_task(_every(_TIDY_SECONDS, self._tidy)),
        ]
        try:
            yield
        finally:
            for chore in chores:
                chore.cancel()
            await self._queues.close()

    def _moved(self, run: str, duties: Iterable[Duty]) -> None:
        for duty in duties:
            self._queues.ask(duty, run)

    async def _sweep(self) -> None:
        """A commit and its enqueue are two steps. This picks up what fell between, or waits for a retry."""
        for phase in ("handle", "reply"):
            for subject in await self.inbox.due(phase):
                await self._queues.remind(phase, subject)
        for duty in ("advance", "publish"):
            for run in await self.runs.due(duty):
                await self._queues.remind(duty, run)
        for key in await self.store.chores.due():
            await self._queues.remind("chore", key)

    async def _tidy(self) -> None:
        await self.inbox.forget_before(time.time() - _INBOX_DAYS * 86_400)
        await self._queues.forget_ended()

    async def _advance(self, run_id: str) -> None:
        if run := await self.runs.get(run_id):
            if not run.parent:
                await hand_down(run, self.ledgers, self.runs)
            running, state = await self._queues.steps(run.id), await self.ledgers.state(run.id)
            busy = await advance(
                state, running, partial(self._start, run), partial(self._queues.stop_step, run.id)
            )
            await self.runs.done(run, "advance", _RECHECK_SECONDS if busy else None)

    async def _start(self, run: Run, step: Step) -> None:
        if not await self._queues.start_step(run.id, step.id, run.repository.installation):
            message = f"The {step.stage.name} stage died without a result. The server's log may say why."
            await end_step(self.ledgers, run.id, Failure(step=step.id, message=message))

    async def _perform(self, run_id: str, step_id: str) -> None:
        if run := await self.runs.get(run_id):
            log.info("step", repository=run.repository.full_name, branch=run.branch, step=step_id)
            await self._crew.perform(run, step_id, partial(self._site, run))

    async def _office(self, repository: Repository) -> Office:
        return Office(repository, await self.places.open(repository), self.store, self._outside)

    async def _site(self, run: Run) -> Site:
        return (await self.places.open(run.repository)).site

    async def _publish(self, run_id: str) -> None:
        run = await self.runs.get(run_id)
        if run is None or run.publish_at is None or run.publish_at > time.time():
            return
        try:
            await self.runs.done(run, "publish", None if run.delivers == "work" else await self._show(run))
        except Exception as error:
            if not isinstance(error, Problem):
                log.exception("publishing failed", run=run.id)
            log.warning(
                "not published", repository=run.repository.full_name, branch=run.branch, cause=str(error)
            )
            if is_refusal(error):
                live = (await self.ledgers.state(run.id)).live
                await self.runs.done(run, "publish", _REFUSED_SECONDS if live else None)
                return
            if run.publish_failures == _PUBLISH_TRIES:
                await hold_up(run, self.ledgers, f"GitHub could not be brought up to date. {error}")
            await self.runs.publish_later(run, back_off(run.publish_failures))

    async def _show(self, run: Run) -> float | None:
        """Gives the seconds after which to look again, if there is cause to."""
        try:
            place = await self.places.open(run.repository)
        except Gone:
            await cancel(run, self.ledgers, Cancelled(reason=LOST_ACCESS))
            raise
        waits = [SETTLE_SECONDS if run.publish_failures else None, await watch_ci(run, place, self.ledgers)]
        if run.delivers == "deployment":
            await deploying.watch(Office(run.repository, place, self.store, self._outside), run)
        if not run.parent:
            waits.append(await Family(run, place.site, self.ledgers, self.runs, self._crew.caps).tend())
        while True:
            try:
                board = await publish(Watch(run, place, self.ledgers, self.runs))
            except Interrupted:
                waits.append(SETTLE_SECONDS)
                continue
            if board.held_back:
                # The other pull request can move on with no delivery that names this run.
                waits.append(_SHARED_SECONDS if board.held_back.conclusion else SETTLE_SECONDS)
            return min(filter(None, waits), default=None)


@asynccontextmanager
async def open_service(
    folder: Path, github: GitHubSettings, player: Player, sandbox: Sandbox
) -> AsyncIterator[Service]:
    caps, settings = BudgetSettings.load(), ServerSettings.load()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    async with AsyncExitStack() as stack:
        try:
            fcntl.flock(stack.enter_context((folder / "serve.lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Problem(f"Another server is using {folder}. Stop it, or set GATECREW_DATA_DIR.") from None
        database = stack.enter_context(closing(Database(folder / SERVERS_FILE)))
        app = await stack.enter_async_context(GitHubApp(github))
        outside = await stack.enter_async_context(Outside(DeploySettings.load()))
        service = Service(database, Places(app, folder / "repositories", sandbox), player, caps, outside)
        await stack.enter_async_context(service.working(folder, settings))
        yield service
