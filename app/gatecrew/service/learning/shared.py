"""The one rolling pull request that brings the shared files up to date with what was merged."""

from datetime import UTC, datetime

from gatecrew.pipeline.names import BRANCH_PREFIX
from gatecrew.render.markdown import fill
from gatecrew.render.shared_files import FILES, FOLDER, GUIDE, refreshed
from gatecrew.service.office import Office

BRANCH = f"{BRANCH_PREFIX}shared-state"
_TITLE = "Bring the shared files up to date"
_RECENT_RUNS = 50


def is_shared(path: str) -> bool:
    return path == GUIDE or (path.startswith(f"{FOLDER}/") and path.endswith(".md"))


async def share(office: Office) -> None:
    """Only where the repository has such files: nobody is sent pull requests that they did not ask for."""
    site, api, store = office.place.site, office.place.api, office.store
    tip = await site.tip(site.default_branch)
    if not await site.mirror.files(tip, FOLDER):
        return
    head, pulls = await site.commit_at(f"refs/heads/{BRANCH}"), await api.pulls_for_branch(BRANCH)
    # Whatever is on the branch and has not been merged or turned down, a person's commit too, is built on.
    start = (
        head if head and not any(pull.state != "open" and pull.head_sha == head for pull in pulls) else tip
    )
    runs = [
        run
        for run in await store.runs.merged(office.repository.id, most=_RECENT_RUNS)
        if run.delivers == "pull"
    ]
    states = [await store.ledgers.state(run.id) for run in runs]
    there = await site.mirror.read_many(start, FILES)
    old = {path: data.decode(errors="surrogateescape") for path, data in there.items()}
    new = refreshed(old, states, await store.rollouts.of(office.repository.id))
    listed = await site.mirror.entries(start)
    changed = {
        path: text.encode(errors="surrogateescape")
        for path, text in new.items()
        if text != old.get(path) and (path in there or path not in listed)
    }
    commit = start
    if changed:
        tree = await site.mirror.with_files(start, changed)
        commit = await site.mirror.commit(tree, [start], _TITLE, site.author, datetime.now(UTC))
        await site.mirror.push(await site.remote(), commit, BRANCH, head)
    if not any(pull.state == "open" for pull in pulls) and not await site.mirror.is_ancestor(commit, tip):
        await api.create_pull(BRANCH, site.default_branch, _TITLE, fill("comments/shared.md"), draft=False)
