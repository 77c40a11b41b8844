"""The publishing job: shows a run on GitHub, and watches what it waits for."""

import time
from dataclasses import dataclass

from gatecrew.github.ci import watch_ci
from gatecrew.github.errors import SETTLE_SECONDS, Gone, is_refusal
from gatecrew.github.place import Places
from gatecrew.github.publishing.board import Interrupted
from gatecrew.github.publishing.publisher import publish
from gatecrew.github.watch import Watch
from gatecrew.pipeline.entries import Cancelled
from gatecrew.runner.family import Family
from gatecrew.runner.stopping import cancel, hold_up
from gatecrew.service.deploying import steps as deploying
from gatecrew.service.faults import back_off, report
from gatecrew.service.intake import LOST_ACCESS
from gatecrew.service.office import Office
from gatecrew.service.outside import Outside
from gatecrew.settings.budget import BudgetSettings
from gatecrew.store.runs import Run
from gatecrew.store.store import Store

_SHARED_SECONDS = 120
_REFUSED_SECONDS = 600
_PUBLISH_TRIES = 30


@dataclass(frozen=True)
class Showing:
    store: Store
    places: Places
    outside: Outside
    caps: BudgetSettings

    async def publish(self, run_id: str) -> None:
        run = await self.store.runs.get(run_id)
        if run is None or run.publish_at is None or run.publish_at > time.time():
            return
        try:
            await self.store.runs.done(
                run, "publish", None if run.delivers == "work" else await self._show(run)
            )
        except Exception as error:
            report("not published", error, repository=run.repository.full_name, run=run.id, branch=run.branch)
            if is_refusal(error):
                live = (await self.store.ledgers.state(run.id)).live
                await self.store.runs.done(run, "publish", _REFUSED_SECONDS if live else None)
                return
            if run.publish_failures == _PUBLISH_TRIES:
                await hold_up(run, self.store.ledgers, f"GitHub could not be brought up to date. {error}")
            await self.store.runs.publish_later(run, back_off(run.publish_failures))

    async def _show(self, run: Run) -> float | None:
        """Gives the seconds after which to look again, if there is cause to."""
        try:
            place = await self.places.open(run.repository)
        except Gone:
            await cancel(run, self.store.ledgers, Cancelled(reason=LOST_ACCESS))
            raise
        waits = [
            SETTLE_SECONDS if run.publish_failures else None,
            await watch_ci(run, place, self.store.ledgers),
        ]
        if run.delivers == "deployment":
            await deploying.watch(Office(run.repository, place, self.store, self.outside), run)
        if not run.parent:
            waits.append(await Family(run, place.site, self.store.ledgers, self.store.runs, self.caps).tend())
        while True:
            try:
                board = await publish(Watch(run, place, self.store.ledgers, self.store.runs))
            except Interrupted:
                waits.append(SETTLE_SECONDS)
                continue
            if board.held_back:
                # The other pull request can move on with no delivery that names this run.
                waits.append(_SHARED_SECONDS if board.held_back.conclusion else SETTLE_SECONDS)
            return min(filter(None, waits), default=None)
