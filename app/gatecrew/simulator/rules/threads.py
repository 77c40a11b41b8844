"""Threads: following their lines from push to push, resolving them, and their suggestions."""

import re

from gatecrew.simulator import prose
from gatecrew.simulator.refusal import unprocessable
from gatecrew.simulator.shapes import accounts, pulls
from gatecrew.simulator.state import Account, ReviewComment, Thread

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", re.M)


def track(thread: Thread) -> None:
    pull, place = thread.pull, thread.place
    thread.line = place.line
    if thread.commit_id == pull.head_sha:
        return
    diff = pull.repo.git.text("diff", "-U0", "--text", thread.commit_id, pull.head_sha, "--", place.path)
    for at, old, new in _HUNK.findall(diff):
        removed, added = int(old or 1), int(new or 1)
        # A hunk that only adds lines is numbered by the line before them.
        start = int(at) + (not removed)
        if start > place.line and place.side == "RIGHT":
            return
        if start + removed > (place.start_line or place.line) or place.side == "LEFT":
            thread.line = None
            return
        thread.line += added - removed


def set_resolved(thread: Thread, sender: Account, *, resolved: bool) -> None:
    if thread.resolved != resolved:
        thread.resolved = resolved
        repo, comments = thread.pull.repo, [pulls.review_comment(each) for each in thread.comments]
        repo.world.emit(
            "pull_request_review_thread",
            "resolved" if resolved else "unresolved",
            repo,
            sender,
            thread={"node_id": accounts.identity("PRRT", thread.id)["node_id"], "comments": comments},
            pull_request=pulls.listed(thread.pull),
        )


def suggested(comment: ReviewComment) -> bytes:
    """The file, with the comment's suggestion in place of the lines that it is on."""
    thread, place, text = comment.thread, comment.place, prose.suggestion(comment.body)
    if text is None:
        raise unprocessable("This comment holds no suggestion")
    if thread.pull.state != "open" or thread.resolved or thread.line is None or place.side == "LEFT":
        raise unprocessable("A suggestion cannot be applied once it is outdated, resolved or closed")
    lines = re.findall(rb"[^\n]*\n|[^\n]+", comment.repo.read_bytes(thread.pull, place.path))
    first = thread.line - (place.line - (place.start_line or place.line)) - 1
    new = text.encode().replace(b"\n", b"\r\n" if lines[first].endswith(b"\r\n") else b"\n")
    if new == b"".join(lines[first : thread.line]):
        raise unprocessable("This suggestion is invalid because no changes were made to the code")
    return b"".join([*lines[:first], new, *lines[thread.line :]])
