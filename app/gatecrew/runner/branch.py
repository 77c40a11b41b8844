"""Keeps a run's branch and its ledger in step, in both directions."""

from contextlib import suppress

from gatecrew.pipeline.entries import Cancelled, Code, Committed, Entry, Failure, Pushed
from gatecrew.pipeline.state import Shipment, State
from gatecrew.pipeline.value import Problem
from gatecrew.render import text
from gatecrew.runner.site import Site
from gatecrew.store.ledgers import Ledgers
from gatecrew.store.runs import Run
from gatecrew.workspace.merging import merged
from gatecrew.workspace.mirror import HeadMoved, PushRefused

_AS_SEEN = ("head", "commits", "shipment", "over", "code")


async def observe(run: Run, site: Site, ledgers: Ledgers, base_branch: str = "") -> None:
    """Record where the branch stands, and on which base."""
    while True:
        state = await ledgers.state(run.id)
        entry = await _news(run, site, ledgers, state, base_branch)
        if entry is None:
            return
        code: dict[str, bytes] = {}
        if isinstance(entry, Pushed) and entry.commit not in state.commits:
            # Someone else's pull request can be fetched again, and may be large.
            for tree in (entry.code.tree * (not state.theirs), entry.carried):
                code |= await site.packed(tree, entry.code.base)
        await _append_unless_moved(run, ledgers, state, entry, code)


async def _news(
    run: Run, site: Site, ledgers: Ledgers, state: State, base_branch: str
) -> Pushed | Cancelled | None:
    if state.merged:
        return None
    commit = await site.commit_at(state.started.ref)
    head = state.head
    unmoved = head and (commit, base_branch or head.code.base_branch) == (head.commit, head.code.base_branch)
    if head and unmoved and not (base_branch and await _rewound(site, head.code)):
        return None
    base_branch = base_branch or state.code.base_branch
    if commit is None:
        return (
            Cancelled(reason="Its branch was deleted", closed=True)
            if state.head and not state.cancelled
            else None
        )
    for ours, shipment in state.commits.items():
        if await site.mirror.has(ours) and await site.mirror.is_ancestor(ours, commit):
            return Pushed(commit=ours, code=shipment.code, seen_at=await site.now())
    code, known = await site.code_at(commit, base_branch, _on_branch(state)), state.head and state.head.code
    pushed = Pushed(commit=commit, code=code, seen_at=await site.now())
    if not known or code == known:
        return pushed
    with suppress(Problem):  # what was there before a force-push may be gone, and then nothing carries over
        await site.restore(ledgers, run.id, state, known.tree)
        carried = (
            await merged(site.mirror, state.code.tree, known.tree, code.tree) if state.unpushed else None
        )
        kept = carried.tree if carried and not carried.conflicts and state.code.base == known.base else ""
        updates = known if await _is_clean_update(site, known, code) else None
        return pushed.model_copy(update={"updates": updates, "carried": kept})
    return pushed


async def _rewound(site: Site, code: Code) -> bool:
    """What was taken off the base branch would come back with this code, and nobody has reviewed that."""
    tip = await site.commit_at(f"refs/heads/{code.base_branch}")
    if tip in (None, code.base):
        return False
    return not (await site.mirror.has(code.base) and await site.mirror.is_ancestor(code.base, str(tip)))


async def _is_clean_update(site: Site, old: Code, new: Code) -> bool:
    newer_base = old.base_branch == new.base_branch and old.base != new.base
    if not (newer_base and await site.mirror.is_ancestor(old.base, new.base)):
        return False
    merge = await merged(site.mirror, old.tree, old.base, new.base)
    return not merge.conflicts and merge.tree == new.tree


async def _append_unless_moved(
    run: Run, ledgers: Ledgers, seen: State, entry: Entry, code: dict[str, bytes]
) -> bool:
    """What was read from the remote is stale if another push was recorded, or begun, in the meantime."""

    def unless_moved(now: State) -> Entry | None:
        unmoved = (getattr(now, name) == getattr(seen, name) for name in _AS_SEEN)
        return entry if all(unmoved) else None

    return await ledgers.update(run.id, unless_moved, code) is not None


def _on_branch(state: State) -> dict[str, str]:
    pushed = state.documents[: state.head.documents if state.head else 0]
    return {document.path: document.text for document in pushed if document.path}


async def deliver(run: Run, site: Site, ledgers: Ledgers) -> None:
    """Push what is waiting, as one fresh commit on the head that the ledger expects."""
    state = await ledgers.state(run.id)
    shipment = state.shipment
    if shipment is None or state.over or state.holdup:
        return
    await site.restore(ledgers, run.id, state, shipment.code.tree)
    if state.head and not await site.mirror.has(state.head.commit):
        await site.commit_at(state.started.ref)
    if state.head is None or await site.mirror.has(state.head.commit):
        try:
            commit = await _signed_before(site, state, shipment) or await site.signed(
                await _commit(site, state, shipment), state.started.branch
            )
            intent = Committed(commit=commit, shipment=shipment.id)
            if state.commits.get(commit) != shipment and not await _append_unless_moved(
                run, ledgers, state, intent, {}
            ):
                return
            await site.mirror.push(
                await site.remote(), commit, state.started.branch, state.head.commit if state.head else None
            )
        except HeadMoved:
            pass
        except PushRefused as refusal:
            await ledgers.append(run.id, Failure(message=_refused(str(refusal))))
            return
    await observe(run, site, ledgers)


async def _signed_before(site: Site, state: State, shipment: Shipment) -> str | None:
    """Each signing gives another commit, so trying again takes the one that is on record."""
    mirror = site.mirror
    for commit, shipped in state.commits.items():
        if shipped == shipment and await mirror.has(commit) and (await mirror.described(commit)).signed:
            return commit
    return None


async def _commit(site: Site, state: State, shipment: Shipment) -> str:
    head, mirror = state.head, site.mirror
    # A document that a person deleted stays deleted. One that they edited is part of the code now.
    earlier = {path: text.encode() for path, text in _on_branch(state).items()}
    there = await mirror.read_many(head.commit, list(earlier)) if head else {}
    new = [each for each in state.documents[head.documents if head else 0 : shipment.documents] if each.path]
    files = {path: data for path, data in earlier.items() if there.get(path) == data}
    files |= {document.path: document.text.encode() for document in new}
    theirs = await mirror.read_many(shipment.code.tree, list(files))
    tree = await mirror.with_files(shipment.code.tree, {path: files[path] for path in files.keys() - theirs})

    started = state.started
    parts = ", ".join(dict.fromkeys(document.part for document in new))
    title = text.message(state.task.title)[:200]
    if shipment.round:
        message = f"{title}\n\nRound {shipment.round}{f', with its record: {parts}' if parts else ''}."
    else:
        message = f"Add {parts} for: {title}"
    if started.number:
        message += f"\n\nRefs #{started.number}"
    # The same work gives the same commit, so trying again adds nothing to the ledger.
    when = max((done.result.at for done in state.history if done.position <= shipment.id), default=started.at)
    parents = [head.commit] if head else []
    if head is None or head.code.base != shipment.code.base:
        parents.append(shipment.code.base)
    return await mirror.commit(tree, parents, message, site.author, when)


def _refused(reason: str) -> str:
    if "`workflows` permission" in reason:
        return (
            "The change edits .github/workflows/, and the App lacks the Workflows (write) permission that "
            "GitHub demands for that. Grant the permission and retry, or retry with guidance to leave those "
            "files alone."
        )
    if "branch is currently checked out" in reason:
        return (
            "You have the run's branch checked out, and your files are never changed. Switch away, and retry."
        )
    if "verified signatures" in reason:
        return (
            "This branch takes only signed commits. Put `signed_commits: true` in .github/gatecrew.yml on "
            f"the default branch, and retry. If it is there already, sign the commits named below.\n{reason}"
        )
    return f"It could not be pushed.\n{reason}"
