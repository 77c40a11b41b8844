"""Which commits count as verified, and the rule that demands it. Every person signs theirs."""

from fnmatch import fnmatchcase

from gatecrew.simulator.git import NO_COMMIT, Git
from gatecrew.simulator.state import Repo

DEMANDED = "Commits must have verified signatures."


def are_required(repo: Repo, branch: str) -> bool:
    return any(fnmatchcase(branch, pattern) for pattern in repo.signed_branches)


def unsigned(repo: Repo, git: Git, *revisions: str) -> list[str]:
    """What comes by `git push`, and GitHub did not have, is signed by no key that it knows."""
    commits = git.text("rev-list", *revisions, "--").split()
    return [sha for sha in commits if sha in repo.unsigned or not repo.git.resolve(sha)]


def violations(repo: Repo, git: Git, ref: str, sha: str) -> list[str]:
    """Of a new branch, only the commits that no other has are judged. Of an old one, all that it gains."""
    branch = ref.removeprefix("refs/heads/")
    if branch == ref or sha == NO_COMMIT or not are_required(repo, branch):
        return []
    return unsigned(repo, git, sha, "--not", repo.refs.get(ref, "--branches"))
