"""What a person can do on GitHub. Each act returns once the App has answered its deliveries."""

from collections.abc import Sequence
from dataclasses import dataclass

from gatecrew.simulator.acts.pulls import Collaborator
from gatecrew.simulator.acts.pushes import Pusher
from gatecrew.simulator.deliveries import Delivery
from gatecrew.simulator.rules import issues, pulls, reviews
from gatecrew.simulator.state import Comment, Issue, ReviewComment


@dataclass(frozen=True)
class LateComment:
    """A comment that is on GitHub, and that the App has not been told of."""

    comment: Comment
    delivery: Delivery

    def deliver(self) -> Comment:
        self.delivery.deliver()
        return self.comment


class Person(Pusher, Collaborator):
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

    def attach(self, data: bytes) -> str:
        """Upload a file. Gives the address to put in a text, as in `![screenshot](address)`."""
        with self._as("read"):
            return self.repo.world.uploads.attach(self.repo, self.account, data)
