"""Keeps a run's branch and its ledger in step, in both directions."""

from gatecrew.pipeline.entries import Cancelled, Committed, Entry, Failure, Pushed
from gatecrew.pipeline.state import Shipment, State
from gatecrew.render import text
from gatecrew.runner.site import Site
from gatecrew.store.ledgers import Ledgers
from gatecrew.store.runs import Run
from gatecrew.workspace.mirror import HeadMoved, PushRefused


async def observe(run: Run, site: Site, ledgers: Ledgers, base_branch: str = "") -> None:
    """Record where the branch stands, and on which base."""
    while True:
        state = await ledgers.state(run.id)
        entry = await _news(run, site, state, base_branch or state.code.base_branch)
        if entry is None:
            return
        theirs = isinstance(entry, Pushed) and entry.commit not in state.commits
        code = (
            await site.packed(entry.code.tree, entry.code.base)
            if theirs and isinstance(entry, Pushed)
            else {}
        )
        await _append_unless_moved(run, ledgers, state, entry, code)


async def _news(run: Run, site: Site, state: State, base_branch: str) -> Pushed | Cancelled | None:
    if state.merged:
        return None
    commit: str | None = (await site.heads(run.branch)).get(run.branch)
    if state.head and (commit, base_branch) == (state.head.commit, state.head.code.base_branch):
        return None
    if commit is not None and not await site.mirror.has(commit):
        commit = await site.fetch(run.branch)
    if commit is None:
        return Cancelled(reason="Its branch was deleted") if state.head and not state.cancelled else None
    for ours, shipment in state.commits.items():
        if await site.mirror.has(ours) and await site.mirror.is_ancestor(ours, commit):
            return Pushed(commit=ours, code=shipment.code)
    return Pushed(commit=commit, code=await site.code_at(commit, base_branch, _on_branch(state)))


async def _append_unless_moved(
    run: Run, ledgers: Ledgers, seen: State, entry: Entry, code: dict[str, bytes]
) -> bool:
    """What was read from the remote is stale if another push was recorded, or begun, in the meantime."""

    def unless_moved(now: State) -> Entry | None:
        same = (now.head, now.commits, now.shipment, now.over) == (
            seen.head,
            seen.commits,
            seen.shipment,
            seen.over,
        )
        return entry if same else None

    return await ledgers.update(run.id, unless_moved, code) is not None


def _on_branch(state: State) -> dict[str, str]:
    return {
        document.path: document.text
        for document in state.documents[: state.head.documents if state.head else 0]
    }


async def deliver(run: Run, site: Site, ledgers: Ledgers) -> None:
    """Push what is waiting, as one fresh commit on the head that the ledger expects."""
    state = await ledgers.state(run.id)
    shipment = state.shipment
    if shipment is None or state.over or state.holdup:
        return
    await site.restore(ledgers, run.id, shipment.code.base, shipment.code.tree)
    if state.head and not await site.mirror.has(state.head.commit):
        await site.fetch(run.branch)
    if state.head is None or await site.mirror.has(state.head.commit):
        commit = await _commit(site, state, shipment)
        intent = Committed(commit=commit, shipment=shipment.id)
        if state.commits.get(commit) != shipment and not await _append_unless_moved(
            run, ledgers, state, intent, {}
        ):
            return
        try:
            await site.mirror.push(
                await site.remote(), commit, run.branch, state.head.commit if state.head else None
            )
        except HeadMoved:
            pass
        except PushRefused as refusal:
            await ledgers.append(run.id, Failure(message=_refused(str(refusal))))
            return
    await observe(run, site, ledgers)


async def _commit(site: Site, state: State, shipment: Shipment) -> str:
    head, mirror = state.head, site.mirror
    # A document that a person deleted stays deleted. One that they edited is part of the code now.
    earlier = {path: text.encode() for path, text in _on_branch(state).items()}
    there = await mirror.read_many(head.commit, list(earlier)) if head else {}
    new = state.documents[head.documents if head else 0 : shipment.documents]
    files = {path: data for path, data in earlier.items() if there.get(path) == data}
    files |= {document.path: document.text.encode() for document in new}
    theirs = await mirror.read_many(shipment.code.tree, list(files))
    tree = await mirror.with_files(shipment.code.tree, {path: files[path] for path in files.keys() - theirs})

    started = state.started
    parts = ", ".join(dict.fromkeys(document.part for document in new))
    title = text.message(started.task.title)[:200]
    if shipment.round:
        message = f"{title}\n\nRound {shipment.round}, with its record: {parts}."
    else:
        message = f"Add {parts} for: {title}"
    if started.number:
        message += f"\n\nRefs #{started.number}"
    # The same work gives the same commit, so trying again adds nothing to the ledger.
    when = max((done.result.at for done in state.history if done.position <= shipment.id), default=started.at)
    return await mirror.commit(
        tree, [head.commit if head else shipment.code.base], message, site.author, when
    )


def _refused(reason: str) -> str:
    if "`workflows` permission" in reason:
        return (
            "The change edits .github/workflows/, and the App lacks the Workflows (write) permission that "
            "GitHub demands for that. Grant the permission and retry, or retry with guidance to leave those "
            "files alone."
        )
    return f"It could not be pushed.\n{reason}"
