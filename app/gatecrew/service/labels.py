"""What a trigger label does: start a run, or by its removal end one."""

from collections.abc import Sequence
from functools import partial

from gatecrew.github.place import Place, cancel
from gatecrew.pipeline import names
from gatecrew.pipeline.entries import Cancelled, Flagged, Started
from gatecrew.pipeline.intents import Start, Task, Unlabelled
from gatecrew.pipeline.workflows import Workflow
from gatecrew.runner import starting
from gatecrew.service.desk import Desk, may_write
from gatecrew.stages import library
from gatecrew.store.inbox import Reply


async def labelled(desk: Desk, start: Start) -> Reply | None:
    labels = await triggers(desk, start.number)
    if start.label.casefold() not in labels:
        return None
    if not await may_write(desk.api, start.sender):
        return desk.needs_write_access(start.sender)
    if run := await desk.run(start.number):
        state = await desk.ledgers.state(run.id)
        if not state.over:
            if names.PLAN_LABEL in labels and "run.plan" not in state.flags:
                await desk.ledgers.append(run.id, Flagged(flag="run.plan"))
            return None
        if state.cancelled and state.cancelled.asked_at and start.at < state.cancelled.asked_at:
            return None
    await begin(desk, start.number, start.task, start.sender, labels)
    return None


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


async def flags_for(desk: Desk, author: str, labels: Sequence[str]) -> tuple[str, ...]:
    flags = {"run.plan": names.PLAN_LABEL in labels, "run.outsider": not await may_write(desk.api, author)}
    return tuple(flag for flag, holds in flags.items() if holds)


async def begin(
    desk: Desk, number: int, task: Task, by: str, labels: Sequence[str], reply: Reply | None = None
) -> None:
    workflow, place = workflow_for(labels), await desk.place()
    name, code = await starting.fresh(place.site, number, task.title, partial(_taken, desk, place))
    flags = await flags_for(desk, task.author, labels)
    started = Started(task=task, workflow=workflow, by=by, number=number, name=name, code=code, flags=flags)
    await desk.ledgers.start(desk.repository, started, alongside=desk.settles(reply))


async def _taken(desk: Desk, place: Place, branch: str) -> bool:
    return bool(
        await desk.runs.about(desk.repository.id, branch=branch) or await place.api.pulls_for_branch(branch)
    )
