"""Comments on an issue, or in a pull request's conversation."""

from gatecrew.simulator.exchange import Reply
from gatecrew.simulator.refusal import Json
from gatecrew.simulator.routes import READ_EITHER, REPO, WRITE_EITHER, Call, Text, route
from gatecrew.simulator.rules import issues
from gatecrew.simulator.shapes.issues import comment as shape

_ON_ISSUE = REPO + "/issues/{issue_number}/comments"
_ONE = REPO + "/issues/comments/{comment_id}"


@route("GET", _ON_ISSUE, READ_EITHER)
def list_comments(call: Call) -> Reply:
    # This list heeds `since`, but neither `sort` nor `direction`.
    comments = call.arranged(call.issue().comments, "asc")
    return call.page(sorted(comments, key=lambda comment: comment.id), shape)


@route("POST", _ON_ISSUE, WRITE_EITHER)
def create_comment(call: Call) -> Reply:
    return Reply(201, shape(issues.comment(call.issue(), call.bot, call.body(Text).body)))


@route("GET", _ONE, READ_EITHER)
def get_comment(call: Call) -> Json:
    return shape(call.comment())


@route("PATCH", _ONE, WRITE_EITHER)
def update_comment(call: Call) -> Json:
    issues.edit_comment(comment := call.comment(), call.bot, call.body(Text).body)
    return shape(comment)


@route("DELETE", _ONE, WRITE_EITHER)
def delete_comment(call: Call) -> Reply:
    issues.delete_comment(call.comment(), call.bot)
    return Reply(204)
