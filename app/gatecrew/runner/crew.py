"""Performs one step of a run, and records how it ended."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import structlog

from gatecrew.agents.assignment import Player
from gatecrew.evidence import secrets
from gatecrew.evidence.bench import Bench
from gatecrew.pipeline.entries import Failure, Result
from gatecrew.pipeline.state import State
from gatecrew.pipeline.steps import Step, next_steps
from gatecrew.pipeline.value import Problem
from gatecrew.runner.meter import LedgerMeter, OverBudget, Superseded
from gatecrew.runner.site import Site
from gatecrew.settings.budget import BudgetSettings
from gatecrew.settings.repository import EvidenceSettings
from gatecrew.stages import agent, measure
from gatecrew.stages.job import Job
from gatecrew.store.ledgers import NO_CODE, Ledgers, Packs
from gatecrew.store.runs import Run, Runs

T = TypeVar("T")
STEP_HOURS = 6
log = structlog.get_logger()


@dataclass(frozen=True)
class Crew:
    ledgers: Ledgers
    runs: Runs
    player: Player
    caps: BudgetSettings

    async def perform(self, run: Run, step_id: str, open_site: Callable[[], Awaitable[Site]]) -> None:
        """Whatever goes wrong, the step ends in an entry, unless the run no longer wants it."""
        state = await self.ledgers.state(run.id)
        step = next((step for step in next_steps(state) if step.id == step_id), None)
        if step is None:
            return
        code: Packs = NO_CODE
        try:
            site = await open_site()
            entry = await self._do(run, site, await self._job(run, site, state, step))
            code = await site.packed(entry.tree, state.code.base)
        except Superseded:
            return
        except Problem as problem:
            entry = _failure(step, problem)
        except Exception as error:
            log.exception("step failed", run=run.id, step=step.id)
            cause = type(error).__name__
            entry = _failure(step, Problem(f"gatecrew met an unexpected {cause}; its log has the details."))
        await end_step(self.ledgers, run.id, entry, code)

    async def _job(self, run: Run, site: Site, state: State, step: Step) -> Job:
        trusted = await site.tip(site.default_branch)
        await site.restore(self.ledgers, run.id, state.code.base, state.code.tree, state.draft)
        commands = measure.proposed_commands(state, step) or await self.runs.commands(run.repository.id)
        bench = await Bench.open(site.workspace, trusted, commands=commands)
        if not site.has_ci:
            bench = replace(
                bench, settings=bench.settings.model_copy(update={"evidence": EvidenceSettings()})
            )
        return Job(state, step, site.workspace, trusted, bench, site.public)

    async def _do(self, run: Run, site: Site, job: Job) -> Result | Failure:
        if job.step.stage.measure:
            result = await _in_time(measure.measured(job))
            if result.texts:
                await self.runs.remember_commands(run.repository.id, result.texts)
            return result
        meter = LedgerMeter(self.ledgers, run.id, job.step.id, self.caps, job.bench.settings.budget.run_usd)
        async with agent.prepare(job) as assignment:
            try:
                return await agent.accept(
                    job, assignment, await _in_time(self.player.play(assignment, meter))
                )
            except Problem as problem:
                return _failure(job.step, problem, (await agent.work_in(job, assignment.tree)).tree)


async def _in_time(work: Awaitable[T]) -> T:
    """Each command and model call has its own limit. This one holds whatever those add up to."""
    try:
        return await asyncio.wait_for(work, STEP_HOURS * 3600)
    except TimeoutError:
        raise Problem(f"It reached the limit of {STEP_HOURS} hours for one stage.") from None


async def end_step(ledgers: Ledgers, run: str, entry: Result | Failure, code: Packs = NO_CODE) -> None:
    def if_wanted(state: State) -> Result | Failure | None:
        return entry if entry.step in {step.id for step in next_steps(state)} else None

    await ledgers.update(run, if_wanted, code)


def _failure(step: Step, problem: Problem, tree: str = "") -> Failure:
    over_budget = isinstance(problem, OverBudget)
    message = secrets.redact(str(problem), secrets.in_text(str(problem)))
    if not over_budget:
        message = f"The {step.stage.name} stage could not finish. {message}"
    return Failure(step=step.id, message=message[:4000], over_budget=over_budget, tree=tree)
