"""Whether a pull request can be merged, and merging it."""

from typing import Literal

from gatecrew.simulator.refusal import Json, Refused
from gatecrew.simulator.rules import checks, pulls, refs
from gatecrew.simulator.state import Account, Pull

Method = Literal["merge", "squash", "rebase"]


def mergeability(pull: Pull) -> Json:
    """Empty for the first to ask after either branch has moved, as GitHub is still working it out."""
    if pull.state != "open":
        return {}
    repo = pull.repo
    ends = (repo.sha(pull.base), pull.head_sha)
    if pull.tried != ends:
        pull.tried, pull.merge_commit_sha = ends, None
        return {}
    tree = repo.git.merged_tree(*ends)
    if tree is None:
        return {"mergeable": False, "mergeable_state": "dirty"}
    pull.merge_commit_sha = repo.git.commit_tree(tree, list(ends), "Test merge", "GitHub", pull.created_at)
    state = "draft" if pull.draft else "blocked" if checks.unmet(repo, pull.base, pull.head_sha) else "clean"
    return {"mergeable": True, "mergeable_state": state}


def merge(
    pull: Pull,
    sender: Account,
    method: Method = "merge",
    expected: str | None = None,
    title: str | None = None,
    message: str | None = None,
) -> str:
    repo = pull.repo
    if pull.state != "open":
        raise Refused(405, "Pull Request is not mergeable")
    if expected not in (None, pull.head_sha):
        raise Refused(409, "Head branch was modified. Review and try the merge again.")
    if pull.draft:
        raise Refused(405, "Pull Request is still a draft")
    if method == "rebase":
        raise Refused(405, "Rebase merges are not allowed on this repository.")
    base = repo.sha(pull.base)
    tree = repo.git.merged_tree(base, pull.head_sha)
    if tree is None:
        raise Refused(405, "Pull Request has merge conflicts")
    if reason := checks.unmet(repo, pull.base, pull.head_sha):
        raise Refused(405, reason)
    if method == "squash":
        parents, title = [base], title or f"{pull.title} (#{pull.number})"
        message = message or "\n\n".join(f"* {commit.message}" for commit in reversed(repo.commits(pull)))
    else:
        parents, message = [base, pull.head_sha], message or pull.title
        title = title or f"Merge pull request #{pull.number} from {repo.owner.login}/{pull.head}"
    sha = repo.git.commit_tree(tree, parents, f"{title}\n\n{message}", sender.login, repo.world.clock.now())
    repo.git.move(f"refs/heads/{pull.base}", sha)
    pulls.mark_merged(pull, sender, sha)
    refs.announce(repo, sender)
    return sha
