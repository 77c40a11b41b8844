"""Reviews, and inline comments, which have to sit on the diff."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from gatecrew.simulator.refusal import Json, unprocessable
from gatecrew.simulator.rules import posts, threads
from gatecrew.simulator.shapes import pulls
from gatecrew.simulator.state import Account, Place, Pull, Review, ReviewComment, Thread

Event = Literal["APPROVE", "REQUEST_CHANGES", "COMMENT"]
Side = Literal["LEFT", "RIGHT"]

_STATES = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}
_FILE_LINES, _FILE_BYTES = 20_000, 500 * 1024
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")


class Inline(BaseModel):
    path: str
    body: str
    line: int | None = None
    side: Side = "RIGHT"
    start_line: int | None = None
    start_side: Side | None = None


@dataclass(frozen=True)
class _Row:
    position: int
    hunk: int
    """The position of its hunk's header."""


def review(
    pull: Pull, author: Account, body: str, event: Event | None, commit: str | None, inline: Sequence[Inline]
) -> Review:
    commit = commit or pull.head_sha
    if pull.repo.git.resolve(commit) != commit or not _was_in(pull, commit):
        raise unprocessable("The commitOID is not part of the pull request")
    if any(each.user == author and each.state == "PENDING" for each in pull.reviews):
        raise unprocessable("User can only have one pending review per pull request")
    _check(pull, author, body, event, commented=bool(inline))
    placed = [(comment.body, _place(pull, commit, comment)) for comment in inline]
    review = _start(pull, author, body, commit)
    for text, place in placed:
        thread = Thread(id=pull.repo.world.next_id(), pull=pull, place=place, commit_id=commit, line=None)
        threads.track(thread)
        _attach(review, text, thread)
    if event:
        _publish(review, event)
    return review


def submit(review: Review, body: str | None, event: Event) -> None:
    if review.state != "PENDING":
        raise unprocessable("Can not submit a review that is not pending")
    _check(review.pull, review.user, body or review.body, event, commented=bool(review.comments))
    review.body = body or review.body
    _publish(review, event)


def reply(parent: ReviewComment, author: Account, body: str) -> ReviewComment:
    posts.check("PullRequestReviewComment", body, required=True)
    review = _start(parent.review.pull, author, "", parent.review.commit_id)
    comment = _attach(review, body, parent.thread, parent.in_reply_to or parent.id)
    _publish(review, "COMMENT")
    return comment


def edit_comment(comment: ReviewComment, editor: Account, body: str) -> None:
    posts.check("PullRequestReviewComment", body, required=True)
    if changes := posts.rewrite(comment, editor, body):
        _announce(comment, editor, "edited", changes=changes)


def delete_comment(comment: ReviewComment, sender: Account) -> None:
    pull = comment.review.pull
    pull.review_comments = [each for each in pull.review_comments if each is not comment]
    _announce(comment, sender, "deleted")


def _was_in(pull: Pull, commit: str) -> bool:
    git = pull.repo.git
    return any(git.contains(head, commit) for head in reversed(pull.heads)) and not git.contains(
        pull.base_sha, commit
    )


def _check(pull: Pull, author: Account, body: str, event: Event | None, *, commented: bool) -> None:
    if len(body) > posts.LONGEST:
        raise unprocessable(f"Body is too long (maximum is {posts.LONGEST} characters)")
    if author == pull.user and event in ("APPROVE", "REQUEST_CHANGES"):
        verb = "approve" if event == "APPROVE" else "request changes on"
        raise unprocessable(f"Review Can not {verb} your own pull request")
    if event in ("COMMENT", "REQUEST_CHANGES") and not (body.strip() or commented):
        raise unprocessable("Review You need to leave a comment indicating the requested changes.")


def _start(pull: Pull, author: Account, body: str, commit: str) -> Review:
    review = Review(**posts.start(pull.repo, author, body), pull=pull, state="PENDING", commit_id=commit)
    pull.reviews = [*pull.reviews, review]
    return review


def _attach(review: Review, body: str, thread: Thread, parent: int | None = None) -> ReviewComment:
    start = posts.start(review.repo, review.user, body)
    comment = ReviewComment(**start, review=review, thread=thread, in_reply_to=parent)
    review.pull.review_comments = [*review.pull.review_comments, comment]
    return comment


def _publish(review: Review, event: Event) -> None:
    world = review.repo.world
    review.state, review.updated_at = _STATES[event], world.clock.now()
    posts.notify(review, review.user)
    announce(review, review.user, "submitted")
    for comment in review.comments:
        posts.notify(comment, review.user)
        _announce(comment, review.user, "created")


def announce(review: Review, sender: Account, action: str) -> None:
    # Unlike REST, the webhook spells the state in lower case and has null for no body.
    shape = pulls.review(review) | {"state": review.state.lower(), "body": review.body or None}
    subject = {"review": shape, "pull_request": pulls.listed(review.pull)}
    review.repo.world.emit("pull_request_review", action, review.repo, sender, **subject)


def _announce(comment: ReviewComment, sender: Account, action: str, **more: Json) -> None:
    subject = {"comment": pulls.review_comment(comment), "pull_request": pulls.listed(comment.review.pull)}
    comment.repo.world.emit("pull_request_review_comment", action, comment.repo, sender, **subject, **more)


def _place(pull: Pull, commit: str, comment: Inline) -> Place:
    if not comment.body.strip() or len(comment.body) > posts.LONGEST:
        raise unprocessable(f"Body must be 1 to {posts.LONGEST} characters")
    patch = _patch(pull, commit, comment.path)
    if len(patch) > _FILE_LINES or sum(len(line.encode()) + 1 for line in patch) > _FILE_BYTES:
        raise unprocessable(f"Diff entry {comment.path} diff is too large")
    rows = _rows(patch)
    if comment.line is None or (last := rows.get((comment.side, comment.line))) is None:
        raise unprocessable("Line could not be resolved")
    start_side = None
    if comment.start_line is not None:
        start_side = comment.start_side or comment.side
        first = rows.get((start_side, comment.start_line))
        if first is None or first.hunk != last.hunk:
            raise unprocessable(
                "Pull request review thread start line must be part of the same hunk as the line."
            )
        if first.position >= last.position:
            raise unprocessable("Pull request review thread start line must precede the end line.")
    hunk = "\n".join(patch[last.hunk : last.position + 1])
    return Place(
        comment.path, comment.line, comment.side, comment.start_line, start_side, last.position, hunk
    )


def _patch(pull: Pull, commit: str, path: str) -> list[str]:
    """The lines of one file's diff, from its first hunk's header. A renamed file shows only what changed."""
    git, span = pull.repo.git, f"{pull.base_sha}...{commit}"
    fields = iter(git.text("diff", "--name-status", "--find-renames", "-z", span).split("\0")[:-1])
    for how in fields:
        paths = [next(fields) for _ in range(2 if how.startswith("R") else 1)]
        if paths[-1] == path:
            _, mark, rest = git.text("diff", "--find-renames", span, "--", *paths).partition("\n@@")
            return f"{mark}{rest}".split("\n")[1:-1]
    raise unprocessable("Path could not be resolved")


def _rows(patch: list[str]) -> dict[tuple[str, int], _Row]:
    rows, numbers, hunk = {}, {"LEFT": 0, "RIGHT": 0}, 0
    for position, line in enumerate(patch):
        if header := _HUNK.match(line):
            numbers, hunk = {"LEFT": int(header[1]), "RIGHT": int(header[2])}, position
        for side, marks in (("LEFT", " -"), ("RIGHT", " +")):
            if line[0] in marks:
                rows[side, numbers[side]] = _Row(position, hunk)
                numbers[side] += 1
    return rows
