"""What a person can do on GitHub. Each act returns once the App has answered its deliveries."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from gatecrew.simulator.deliveries import Delivery
from gatecrew.simulator.git import NO_COMMIT, Commit, Files
from gatecrew.simulator.refusal import Refused, not_found
from gatecrew.simulator.rules import checks, issues, merges, pulls, refs, reviews
from gatecrew.simulator.state import (
    Account,
    CheckRun,
    Comment,
    Issue,
    Post,
    Pull,
    Repo,
    Review,
    ReviewComment,
    Role,
)
from gatecrew.simulator.world import World


@contextmanager
def acting(world: World) -> Iterator[None]:
    with world.lock:
        yield
    world.deliveries.settle()


@dataclass(frozen=True)
class LateComment:
    """A comment that is on GitHub, and that the App has not been told of."""

    comment: Comment
    delivery: Delivery

    def deliver(self) -> Comment:
        self.delivery.deliver()
        return self.comment


@dataclass(frozen=True)
class Person:
    repo: Repo
    account: Account

    @property
    def login(self) -> str:
        return self.account.login

    @contextmanager
    def _as(self, role: Role, unless_author_of: Post | None = None) -> Iterator[None]:
        with acting(self.repo.world):
            needed = "read" if unless_author_of and unless_author_of.user == self.account else role
            if not self.repo.allows(self.account, needed):
                raise Refused(403, f"{self.login} needs the {needed} role in {self.repo.full_name} for this.")
            yield

    def open_issue(self, title: str, body: str = "", labels: Sequence[str] = ()) -> Issue:
        """Anyone's labels are applied, as an issue form would."""
        with self._as("read"):
            return issues.open_issue(self.repo, self.account, title, body, labels)

    def edit_issue(self, issue: Issue, *, title: str | None = None, body: str | None = None) -> None:
        with self._as("write", issue):
            issues.edit(issue, self.account, title, body)

    def label(self, issue: Issue, *names: str) -> None:
        with self._as("triage"):
            issues.add_labels(issue, self.account, names)

    def unlabel(self, issue: Issue, name: str) -> None:
        with self._as("triage"):
            issues.remove_label(issue, self.account, name)

    def close(self, issue: Issue) -> None:
        with self._as("triage", issue):
            pulls.set_state(issue, self.account, "closed")

    def reopen(self, issue: Issue) -> None:
        with self._as("triage", issue):
            pulls.set_state(issue, self.account, "open")

    def comment(self, issue: Issue, text: str) -> Comment:
        with self._as("read"):
            return issues.comment(issue, self.account, text)

    def draft_comment(self, issue: Issue, text: str) -> LateComment:
        with self._as("read"), self.repo.world.deliveries.hold() as held:
            comment = issues.comment(issue, self.account, text)
        if not held:
            raise ValueError("There is nothing to deliver: the App gets no issue_comment events from here.")
        return LateComment(comment, held[0])

    def edit_comment(self, comment: Comment | ReviewComment, text: str) -> None:
        with self._as("write", comment):
            if isinstance(comment, Comment):
                issues.edit_comment(comment, self.account, text)
            else:
                reviews.edit_comment(comment, self.account, text)

    def delete_comment(self, comment: Comment | ReviewComment) -> None:
        with self._as("write", comment):
            if isinstance(comment, Comment):
                issues.delete_comment(comment, self.account)
            else:
                reviews.delete_comment(comment, self.account)

    def review(
        self,
        pull: Pull,
        body: str = "",
        event: reviews.Event = "COMMENT",
        *,
        commit: str | None = None,
        comments: Mapping[tuple[str, int], str] | None = None,
    ) -> Review:
        """`comments` are inline, each by its path and line."""
        inline = [
            reviews.Inline(path=path, line=line, body=text) for (path, line), text in (comments or {}).items()
        ]
        with self._as("read"):
            return reviews.review(pull, self.account, body, event, commit, inline)

    def reply(self, comment: ReviewComment, text: str) -> ReviewComment:
        with self._as("read"):
            return reviews.reply(comment, self.account, text)

    def push(
        self, to: str | Pull, files: Files, message: str = "Change some files", *, start: str | None = None
    ) -> str:
        """One commit, whose SHA it gives. A new branch grows from `start`, or from the default branch."""
        repo, branch = self.repo, _branch(to)
        with self._as("write"):
            parent = repo.tip(branch) or (repo.sha(start) if start else repo.tip(repo.default_branch))
            sha = repo.git.commit_files(parent, files, message, self.login, repo.world.clock.now())
            refs.push(repo, self.account, branch, sha)
            return sha

    def force_push(self, to: str | Pull, commit: str | Commit) -> None:
        with self._as("write"):
            sha = commit.sha if isinstance(commit, Commit) else self.repo.sha(commit)
            refs.push(self.repo, self.account, _branch(to), sha)

    def delete_branch(self, branch: str | Pull) -> None:
        with self._as("write"):
            if self.repo.tip(_branch(branch)) is None:
                raise not_found("Branch not found")
            refs.push(self.repo, self.account, _branch(branch), NO_COMMIT)

    def open_pull(
        self,
        head: str,
        base: str | None = None,
        title: str | None = None,
        body: str = "",
        *,
        draft: bool = False,
    ) -> Pull:
        with self._as("read"):
            base = base or self.repo.default_branch
            return pulls.open_pull(self.repo, self.account, head, base, title or head, body, draft=draft)

    def retarget(self, pull: Pull, base: str) -> None:
        with self._as("write", pull):
            pulls.retarget(pull, self.account, base)

    def mark_ready(self, pull: Pull) -> None:
        with self._as("write", pull):
            pulls.set_draft(pull, self.account, draft=False)

    def convert_to_draft(self, pull: Pull) -> None:
        with self._as("write", pull):
            pulls.set_draft(pull, self.account, draft=True)

    def merge(self, pull: Pull, method: merges.Method = "merge") -> str:
        """Protection binds admins too."""
        with self._as("write"):
            return merges.merge(pull, self.account, method)

    def rerun(self, run: CheckRun) -> None:
        with self._as("write"):
            if run.conclusion is None:
                raise Refused(422, "This check run is not rerequestable")
            checks.announce(run, self.account, "rerequested")

    def click(self, run: CheckRun, identifier: str) -> None:
        with self._as("write"):
            if run.conclusion is None or all(button["identifier"] != identifier for button in run.actions):
                raise not_found(f"{run.name} shows no button {identifier!r}")
            checks.announce(
                run, self.account, "requested_action", requested_action={"identifier": identifier}
            )


def _branch(where: str | Pull) -> str:
    return where.head if isinstance(where, Pull) else where
