"""Comments on an issue, or in a pull request's conversation."""

from pydantic import AwareDatetime

from gatecrew.handlers.payloads import Delivery, Issue, Remark
from gatecrew.handlers.registry import Answer, on
from gatecrew.handlers.remarks import EDITED, commands_in
from gatecrew.pipeline.intents import Source


class Comment(Remark):
    created_at: AwareDatetime


class Commented(Delivery):
    issue: Issue
    comment: Comment


@on("issue_comment", "created")
def commented(delivery: Commented) -> Answer:
    comment, issue = delivery.comment, delivery.issue
    source = Source(kind="comment", id=comment.id, at=comment.created_at)
    return commands_in(comment, delivery.sender, source, issue.number, None if issue.is_pull else issue)


@on("issue_comment", "edited")
def comment_edited(delivery: Delivery) -> Answer:
    return EDITED
