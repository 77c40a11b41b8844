"""What the IDE can ask for beside a run's steps: its status, the evidence, and the lessons."""

from functools import partial

from pydantic import Field

from gatecrew.agents.wording import phrase
from gatecrew.evidence.bench import Bench
from gatecrew.evidence.engine import measure
from gatecrew.mcp.errands import Errands
from gatecrew.mcp.pipeline import Pipeline
from gatecrew.pipeline.decisions import Refusal
from gatecrew.pipeline.evidence import Evidence
from gatecrew.pipeline.steps import next_steps
from gatecrew.pipeline.value import Problem, Value
from gatecrew.pipeline.workflows import ONE_MODEL
from gatecrew.render import views
from gatecrew.render.evidence import report
from gatecrew.runner.crew import bench_of
from gatecrew.runner.lessons import admitted
from gatecrew.runner.outcome import RELAY, Outcome, outcome_of
from gatecrew.runner.workshop import Workshop, typed
from gatecrew.store.memory import Lesson


class Standing(Value):
    continuation_token: str
    title: str
    outcome: Outcome
    history: tuple[str, ...]


class Standings(Value):
    runs: tuple[Standing, ...]


class Measured(Value):
    verdict: str = Field(description="`working` until the host has finished.")
    report: str


class Lessons(Value):
    lessons: tuple[Lesson, ...]


async def standings(pipeline: Pipeline, token: str) -> Standings:
    """One run with its history, or the latest without."""
    recent = [run for run, state in await pipeline.workshop.recent() if ONE_MODEL in state.flags]
    found = []
    for run in [await pipeline.find(token)] if token else recent:
        members = await pipeline.members(run)
        state = members[0][1]
        history = tuple(line for _, line in views.happenings(state)) if token else ()
        found.append(
            Standing(
                continuation_token=run.id,
                title=state.task.title,
                outcome=outcome_of(members),
                history=history,
            )
        )
    return Standings(runs=tuple(found))


async def verified(
    pipeline: Pipeline, errands: Errands[Evidence], token: str, base: str, head: str
) -> Measured:
    if bool(token) == bool(base) or (token and head):
        raise Problem("Give a run's continuation_token, or else the base of a change in the checkout.")
    bench, start, tree = await (
        _of_run(pipeline, token) if token else _of_checkout(pipeline.workshop, base, head)
    )
    key = f"{bench.trusted} {start} {tree}"
    await errands.drop(key.__ne__)
    if evidence := await errands.outcome(key, partial(measure, bench, start, tree)):
        return Measured(verdict=evidence.verdict, report=report(evidence))
    return Measured(verdict="working", report=phrase("ide.measuring"))


async def _of_run(pipeline: Pipeline, token: str) -> tuple[Bench, str, str]:
    """In a family, the work tree that was handed over is that of the first run with an agent at work."""
    workshop, root = pipeline.workshop, await pipeline.find(token)
    members = await pipeline.members(root)
    run, state = next(
        (each for each in members if any(step.stage.agent for step in next_steps(each[1]))), members[0]
    )
    site = await workshop.site(root.repository.default_branch)
    await site.restore(workshop.store.ledgers, run.id, state)
    commands = await workshop.store.memory.commands(workshop.id)
    bench = await bench_of(site, state, await site.tip(site.default_branch), commands)
    return bench, state.origin, await pipeline.folder(run).work() or state.code.tree


async def _of_checkout(workshop: Workshop, base: str, head: str) -> tuple[Bench, str, str]:
    trusted, start, tree = await workshop.checkout.change(base, head, workshop.workspace.mirror)
    return await Bench.open(workshop.workspace, trusted), start, tree


async def lessons(workshop: Workshop) -> Lessons:
    return Lessons(lessons=tuple(await workshop.store.memory.lessons(workshop.id)))


async def remember(workshop: Workshop, text: str) -> Lessons:
    if not (said := typed(text)):
        raise Problem("Say what to remember.")
    lesson = await admitted(await workshop.site(), (await lessons(workshop)).lessons, said)
    if isinstance(lesson, Refusal):
        raise Problem(lesson.text)
    await workshop.store.memory.remember(workshop.id, *lesson, RELAY, lambda number: lambda connection: None)
    return await lessons(workshop)


async def forget(workshop: Workshop, number: int) -> Lessons:
    if number not in [lesson.number for lesson in (await lessons(workshop)).lessons]:
        raise Problem(f"There is no lesson {number}. `memory` lists them.")
    await workshop.store.memory.forget(workshop.id, number, lambda connection: None)
    return await lessons(workshop)
