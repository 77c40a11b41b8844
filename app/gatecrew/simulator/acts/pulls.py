"""Opening, reviewing and merging pull requests, and the buttons on their checks."""

from collections.abc import Mapping

from gatecrew.simulator.acts.actor import Actor
from gatecrew.simulator.refusal import Refused, not_found
from gatecrew.simulator.rules import approvals, checks, merges, pulls, queue, reviews, threads
from gatecrew.simulator.state import CheckRun, Pull, QueueEntry, Review, ReviewComment, Thread


class Collaborator(Actor):
    def open_pull(
        self,
        head: str,
        base: str | None = None,
        title: str | None = None,
        body: str = "",
        *,
        draft: bool = False,
        fork: bool = False,
    ) -> Pull:
        """With `fork`, the head is a branch of this person's fork."""
        with self._as("read"):
            source, base = f"{self.login}:{head}" if fork else head, base or self.repo.default_branch
            return pulls.open_pull(self.repo, self.account, source, base, title or head, body, draft=draft)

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

    def enqueue(self, pull: Pull) -> QueueEntry:
        with self._as("write"):
            return queue.enqueue(pull, self.account)

    def dequeue(self, pull: Pull) -> None:
        with self._as("write"):
            queue.dequeue(pull, self.account)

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

    def dismiss(self, review: Review) -> None:
        with self._as("write"):
            approvals.dismiss(review, self.account)

    def resolve(self, thread: Thread) -> None:
        with self._as("write", thread.pull):
            threads.set_resolved(thread, self.account, resolved=True)

    def unresolve(self, thread: Thread) -> None:
        with self._as("write", thread.pull):
            threads.set_resolved(thread, self.account, resolved=False)

    def rerun_all(self, pull: Pull) -> None:
        """All of the App's checks on its head."""
        with self._as("write"):
            checks.rerun_suite(self.repo, self.account, pull.head_sha)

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
