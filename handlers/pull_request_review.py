"""The body of a review. Its state, even "approved", decides no gate."""

from pydantic import AwareDatetime

from gatecrew.handlers.payloads import Delivery, Numbered, Remark
from gatecrew.handlers.registry import Answer, on
from gatecrew.handlers.remarks import EDITED, commands_in
from gatecrew.pipeline.intents import Source


class Review(Remark):
    submitted_at: AwareDatetime
    commit_id: str | None


class Reviewed(Delivery):
    pull_request: Numbered
    review: Review


@on("pull_request_review", "submitted")
def reviewed(delivery: Reviewed) -> Answer:
    review = delivery.review
    source = Source(kind="review", id=review.id, at=review.submitted_at, commit=review.commit_id or "")
    return commands_in(review, delivery.sender, source, delivery.pull_request.number, None)


@on("pull_request_review", "edited")
def review_edited(delivery: Delivery) -> Answer:
    return EDITED
