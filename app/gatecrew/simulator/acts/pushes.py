"""Moving branches, in the repository or in a fork."""

from collections.abc import Iterator
from contextlib import contextmanager

from gatecrew.simulator.acts.actor import Actor
from gatecrew.simulator.git import NO_COMMIT, Commit, Files
from gatecrew.simulator.refusal import not_found
from gatecrew.simulator.rules import merges, names, refs, threads
from gatecrew.simulator.state import Pull, Repo, ReviewComment


class Pusher(Actor):
    def push(
        self,
        to: str | Pull,
        files: Files,
        message: str = "Change some files",
        *,
        start: str | None = None,
        name: str = "",
    ) -> str:
        """One commit, whose SHA it gives. A new branch grows from `start`, or from the default branch.

        `name` is its author's and committer's, where that is not this person's.
        """
        with self._writing(to) as (repo, branch):
            return self._commit(repo, branch, files, message, start, name)

    def push_to_fork(
        self, branch: str, files: Files, message: str = "Change some files", *, start: str | None = None
    ) -> str:
        """As `push`, to this person's own fork, which the first one makes."""
        with self._as("read"):
            fork = names.fork_of(self.repo, self.login) or names.fork(self.repo, self.account)
            return self._commit(fork, branch, files, message, start)

    def force_push(self, to: str | Pull, commit: str | Commit) -> None:
        with self._writing(to) as (repo, branch):
            sha = commit.sha if isinstance(commit, Commit) else self.repo.sha(commit)
            refs.push(repo, self.account, branch, sha)

    def delete_branch(self, branch: str | Pull) -> None:
        with self._writing(branch) as (repo, name):
            if repo.tip(name) is None:
                raise not_found("Branch not found")
            refs.push(repo, self.account, name, NO_COMMIT)

    def update_branch(self, pull: Pull, rebase: bool = False) -> str:
        with self._writing(pull):
            return merges.update_branch(pull, self.account, rebase=rebase)

    def apply_suggestion(self, comment: ReviewComment) -> str:
        """It resolves the thread too."""
        thread = comment.thread
        with self._writing(thread.pull) as (repo, branch):
            files = {thread.path: threads.suggested(comment)}
            sha = self._commit(repo, branch, files, f"Update {thread.path}", None)
            threads.set_resolved(thread, self.account, resolved=True)
            return sha

    @contextmanager
    def _writing(self, to: str | Pull) -> Iterator[tuple[Repo, str]]:
        """A fork's pull request takes pushes from its author, and allows edits by maintainers."""
        with self._as("write", to if isinstance(to, Pull) and to.from_fork else None):
            yield (to.head_repo, to.head) if isinstance(to, Pull) else (self.repo, to)

    def _commit(
        self, repo: Repo, branch: str, files: Files, message: str, start: str | None, name: str = ""
    ) -> str:
        origin = self.repo
        parent = repo.tip(branch) or (origin.sha(start) if start else origin.tip(origin.default_branch))
        sha = repo.git.commit_files(parent, files, message, name or self.login, repo.world.clock.now())
        refs.push(repo, self.account, branch, sha)
        return sha
