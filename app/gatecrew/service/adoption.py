"""`/retry` where no run is on record: the database was lost, or the label's delivery was."""

from gatecrew.github.models import Pull
from gatecrew.github.place import Place
from gatecrew.pipeline import export
from gatecrew.pipeline.entries import Started
from gatecrew.pipeline.intents import Command, Task
from gatecrew.pipeline.labelling import named_in
from gatecrew.pipeline.names import BRANCH_PREFIX
from gatecrew.runner import starting
from gatecrew.service import labels
from gatecrew.service.desk import Desk
from gatecrew.stages.library import DEFAULT
from gatecrew.store.inbox import Reply


async def take_up(desk: Desk, command: Command, reply: Reply) -> bool:
    """Adopts the issue's branch, or with none starts afresh. False if there is nothing to take up."""
    place = await desk.place()
    found = await (_of_pull(place, command.number) if command.on_pull else _of_issue(place, command.number))
    if found is None:
        triggers = [] if command.on_pull else await labels.triggers(desk, command.number)
        if triggers and command.task:
            await labels.begin(desk, labels.Wish.of(command, command.task, triggers), reply)
        return bool(triggers and command.task)

    name, pull = found
    number = export.number_of(name)
    issue, triggers = await place.api.issue(number), await labels.triggers(desk, number)
    if issue.state != "open" or await desk.run(number):
        return False
    footing = await starting.Footing.of(place.site)
    workflow = footing.library.named(named_in(triggers) or DEFAULT)
    if workflow.delivers != "pull":
        workflow = footing.library.named(DEFAULT)
    base_branch = pull.base_ref if pull else place.site.default_branch
    adoption, code = await starting.adopt(place.site, name, base_branch, workflow, footing.export)
    started = Started(
        # The issue may have been edited since it was labelled, so the brief on the branch stands in for it.
        task=Task(
            title=pull.title if pull else name.partition("-")[2].replace("-", " "),
            body="",
            author=issue.author,
        ),
        workflow=workflow,
        by=command.sender,
        number=number,
        name=name,
        code=code,
        # Whether the plan was approved is lost with the ledger. Once there is code, the release gate asks.
        flags=() if adoption.has_code else ("run.adopted",),
        adopted=adoption,
        note=command.text,
        export=footing.export,
    )
    packs = await place.site.packed(code.tree, code.base)
    await desk.ledgers.start(desk.repository, started, packs, desk.settles(reply))
    return True


async def _of_pull(place: Place, number: int) -> tuple[str, Pull | None] | None:
    pull = await place.api.pull(number)
    name = pull.head_ref.removeprefix(BRANCH_PREFIX)
    ours = pull.author == place.login and export.is_run_branch(pull.head_ref)
    return (name, pull) if ours and pull.state == "open" else None


async def _of_issue(place: Place, number: int) -> tuple[str, Pull | None] | None:
    """The newest branch whose pull request is open, or was never opened."""
    branches = await place.site.heads(export.branch_of(f"{number}-*"))
    for branch in sorted(branches, key=lambda name: (len(name), name), reverse=True):
        pulls = [pull for pull in await place.api.pulls_for_branch(branch) if pull.author == place.login]
        if not pulls or pulls[0].state == "open":
            return branch.removeprefix(BRANCH_PREFIX), next(iter(pulls), None)
    return None
