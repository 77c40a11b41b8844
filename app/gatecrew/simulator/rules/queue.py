"""Merge queues. Each entry has a group of its own, built on the one ahead, and all must pass."""

from gatecrew.simulator.git import NO_COMMIT
from gatecrew.simulator.refusal import Refused
from gatecrew.simulator.rules import approvals, checks, issues, merges, refs
from gatecrew.simulator.shapes.checks import merge_group
from gatecrew.simulator.state import Account, Pull, QueueEntry, Repo
from gatecrew.simulator.world import World


def enqueue(pull: Pull, sender: Account) -> QueueEntry:
    repo = pull.repo
    if not pull.protection.queue:
        raise Refused(422, f"Merge queues are not enabled for {pull.base}")
    if any(entry.pull is pull for entry in repo.queue):
        raise Refused(422, "Pull request is already in the queue")
    merges.admit(pull)
    entry = QueueEntry(pull=pull, enqueuer=sender, branch=pull.base, pull_head=pull.head_sha)
    repo.queue = [*repo.queue, entry]
    issues.announce(pull, sender, "enqueued")
    return entry


def dequeue(pull: Pull, sender: Account) -> None:
    entry = next((entry for entry in pull.repo.queue if entry.pull is pull), None)
    if entry is None:
        raise Refused(422, "Pull request is not in the queue")
    _remove(entry, "MANUAL", sender)


def advance(world: World) -> None:
    """Do all that the last change calls for."""
    for repo in world.repositories.values():
        while _step(repo):
            pass


def _step(repo: Repo) -> bool:
    """Take out the first entry whose time has come, building groups on the way. False if none has."""
    tips: dict[str, str] = {}
    for entry in repo.queue:
        pull, first = entry.pull, entry.branch not in tips
        if (pull.state, pull.draft, pull.base, pull.head_sha) != (
            "open",
            False,
            entry.branch,
            entry.pull_head,
        ):
            reason = "UNKNOWN_REMOVAL_REASON"
        elif not _build(entry, tips.get(entry.branch) or repo.sha(entry.branch)):
            reason = "MERGE_CONFLICT"
        elif checks.FAILING in (waiting := checks.shortfalls(repo, entry.branch, entry.sha)).values():
            reason = "CI_FAILURE"
        elif first and not waiting:
            reason = "BRANCH_PROTECTIONS" if approvals.unmet(pull) else "MERGE"
        else:
            tips[entry.branch] = entry.sha
            continue
        if reason == "MERGE":
            merges.land(pull, _bot(repo), entry.sha)
        _remove(entry, reason, _bot(repo))
        return True
    return False


def _build(entry: QueueEntry, base: str) -> bool:
    """False if it conflicts with what is ahead."""
    if entry.base_sha == base:
        return True
    pull, repo = entry.pull, entry.pull.repo
    _destroy(entry, "invalidated")
    if (tree := repo.git.merged_tree(base, entry.pull_head)) is None:
        return False
    # Two groups made within one second would be one commit, and the second would inherit the first's checks.
    pull.groups += 1
    at, message = repo.world.clock.now() + pull.groups, f"{merges.merge_title(pull)}\n\n{pull.title}"
    entry.sha = repo.git.commit_tree(tree, [base, entry.pull_head], message, entry.enqueuer.login, at)
    entry.base_sha = base
    _move(entry, entry.sha)
    repo.world.emit("merge_group", "checks_requested", repo, entry.enqueuer, merge_group=merge_group(entry))
    return True


def _remove(entry: QueueEntry, reason: str, sender: Account) -> None:
    repo = entry.pull.repo
    repo.queue = [each for each in repo.queue if each is not entry]
    _destroy(entry, "merged" if reason == "MERGE" else "dequeued")
    issues.announce(entry.pull, sender, "dequeued", reason=reason)


def _destroy(entry: QueueEntry, reason: str) -> None:
    repo = entry.pull.repo
    if entry.ref in repo.refs:
        _move(entry, NO_COMMIT)
        repo.world.emit(
            "merge_group", "destroyed", repo, _bot(repo), merge_group=merge_group(entry), reason=reason
        )


def _move(entry: QueueEntry, sha: str) -> None:
    repo = entry.pull.repo
    repo.git.move(entry.ref, sha)
    refs.announce(repo, _bot(repo))


def _bot(repo: Repo) -> Account:
    return repo.world.account("github-merge-queue[bot]", "Bot")
