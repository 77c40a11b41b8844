"""What a trigger label does: start a run, or by its removal end one."""

from collections.abc import Sequence
from functools import partial

from gatecrew.github.place import Place, cancel
from gatecrew.pipeline import names
from gatecrew.pipeline.entries import Cancelled, Flagged, Started
from gatecrew.pipeline.intents import Start, Task, Unlabelled
from gatecrew.pipeline.state import State
from gatecrew.pipeline.workflows import Workflow
from gatecrew.runner import starting
from gatecrew.service.desk import Desk, may_write
from gatecrew.stages import library
from gatecrew.store.inbox import Reply
from gatecrew.store.runs import Run


async def labelled(desk: Desk, start: Start) -> Reply | None:
    labels = await triggers(desk, start.number)
    if start.label.casefold() not in labels:
        return None
    if not await may_write(desk.api, start.sender):
        return desk.needs_write_access(start.sender)
    if run := await desk.run(start.number):
        state = await desk.ledgers.state(run.id)
        if not state.over:
            return (
                await _plan_wanted(desk, run, state) if start.label.casefold() == names.PLAN_LABEL else None
            )
        if state.cancelled and state.cancelled.asked_at and start.at < state.cancelled.asked_at:
            return None
    await begin(desk, start.number, start.task, start.sender, labels)
    return None


async def _plan_wanted(desk: Desk, run: Run, state: State) -> Reply | None:
    if "run.plan" in state.flags:
        return None
    await desk.ledgers.append(run.id, Flagged(flag="run.plan"))
    state = await desk.ledgers.state(run.id)
    if any("run.plan" in stage.when for stage in state.workflow.stages[state.cursor :]):
        return None
    return desk.say("The run is already past its plan. `/cancel` stops it, if the plan must be read first.")


async def unlabelled(desk: Desk, intent: Unlabelled) -> None:
    run = await desk.run(intent.number)
    if run and (await desk.ledgers.state(run.id)).stage and not await triggers(desk, intent.number):
        await cancel(
            run, desk.ledgers, Cancelled(reason=f"{intent.sender} took the label off", asked_at=intent.at)
        )


async def triggers(desk: Desk, number: int) -> list[str]:
    """The trigger labels as they are now, whichever delivery came first. A closed issue has none."""
    issue = await desk.api.issue(number)
    return [label.casefold() for label in issue.labels if names.is_trigger(label) and issue.state == "open"]


def workflow_for(labels: Sequence[str]) -> Workflow:
    named = [
        name for label in labels if label != names.PLAN_LABEL and (name := label.partition(":")[2].strip())
    ]
    return library.workflow(min(named, default=library.DEFAULT))


async def begin(
    desk: Desk, number: int, task: Task, by: str, labels: Sequence[str], reply: Reply | None = None
) -> None:
    workflow, place = workflow_for(labels), await desk.place()
    name, code = await starting.fresh(place.site, number, task.title, partial(_taken, desk, place))
    known = {
        "run.plan": names.PLAN_LABEL in labels,
        "run.outsider": not await may_write(desk.api, task.author),
    }
    flags = tuple(flag for flag, holds in known.items() if holds)
    started = Started(task=task, workflow=workflow, by=by, number=number, name=name, code=code, flags=flags)
    await desk.ledgers.start(desk.repository, started, alongside=desk.settles(reply))


async def _taken(desk: Desk, place: Place, branch: str) -> bool:
    return bool(
        await desk.runs.about(desk.repository.id, branch=branch) or await place.api.pulls_for_branch(branch)
    )
