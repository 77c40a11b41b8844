"""Reviews and inline comments."""

from pydantic import BaseModel

from gatecrew.simulator.exchange import Reply
from gatecrew.simulator.refusal import Json, Refused, invalid
from gatecrew.simulator.routes import REPO, Call, Text, found, route
from gatecrew.simulator.rules import reviews
from gatecrew.simulator.shapes import pulls as shapes
from gatecrew.simulator.state import Review

_PULL = REPO + "/pulls/{pull_number}"
_REVIEW = _PULL + "/reviews/{review_id}"
_COMMENT = REPO + "/pulls/comments/{comment_id}"
_READ, _WRITE = "pull_requests=read", "pull_requests=write"


class New(BaseModel):
    body: str = ""
    event: reviews.Event | None = None
    commit_id: str | None = None
    comments: list[reviews.Inline] = []


class Submission(BaseModel):
    body: str | None = None
    event: reviews.Event


class Single(reviews.Inline):
    commit_id: str


def _review(call: Call) -> Review:
    return found(each for each in call.pull().reviews if each.id == call.id("review_id"))


@route("GET", _PULL + "/reviews", _READ)
def list_reviews(call: Call) -> Reply:
    return call.page(call.pull().reviews, shapes.review)


@route("POST", _PULL + "/reviews", _WRITE)
def create_review(call: Call) -> Json:
    new = call.body(New)
    return shapes.review(
        reviews.review(call.pull(), call.bot, new.body, new.event, new.commit_id, new.comments)
    )


@route("GET", _REVIEW, _READ)
def get_review(call: Call) -> Json:
    return shapes.review(_review(call))


@route("POST", _REVIEW + "/events", _WRITE)
def submit_review(call: Call) -> Json:
    review, submission = _review(call), call.body(Submission)
    reviews.submit(review, submission.body, submission.event)
    return shapes.review(review)


@route("GET", _REVIEW + "/comments", _READ)
def list_in_review(call: Call) -> Reply:
    return call.page(_review(call).comments, shapes.review_comment)


@route("GET", _PULL + "/comments", _READ)
def list_comments(call: Call) -> Reply:
    published = (each for each in call.pull().review_comments if each.review.state != "PENDING")
    return call.page(call.arranged(published, "asc"), shapes.review_comment)


@route("POST", _PULL + "/comments", _WRITE)
def create_comment(call: Call) -> Reply:
    pull, new = call.pull(), call.body(Single)
    try:
        review = reviews.review(pull, call.bot, "", "COMMENT", new.commit_id, [new])
    except Refused as refusal:
        raise invalid("PullRequestReviewComment", refusal.body["errors"][0]) from None
    return Reply(201, shapes.review_comment(review.comments[0]))


@route("POST", _PULL + "/comments/{comment_id}/replies", _WRITE)
def reply_to_comment(call: Call) -> Reply:
    parent = found(each for each in call.pull().review_comments if each.id == call.id("comment_id"))
    return Reply(201, shapes.review_comment(reviews.reply(parent, call.bot, call.body(Text).body)))


@route("GET", _COMMENT, _READ)
def get_comment(call: Call) -> Json:
    return shapes.review_comment(call.review_comment())


@route("PATCH", _COMMENT, _WRITE)
def update_comment(call: Call) -> Json:
    reviews.edit_comment(comment := call.review_comment(), call.bot, call.body(Text).body)
    return shapes.review_comment(comment)
