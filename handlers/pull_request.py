"""Changes to a pull request that bear on its verdict, whoever made them."""

from gatecrew.handlers.payloads import Delivery, Identified, Numbered, Payload
from gatecrew.handlers.registry import Answer, on
from gatecrew.pipeline.intents import Changed


class Head(Payload):
    ref: str
    sha: str
    repo: Identified | None = None
    """None once a fork is deleted."""


class PullRequest(Numbered):
    head: Head


class Moved(Delivery):
    pull_request: PullRequest


class Edited(Moved):
    changes: dict[str, object] | None = None


@on("pull_request", "opened", "reopened", "closed", "synchronize", "converted_to_draft", "ready_for_review")
def moved(delivery: Moved) -> Answer:
    number, head = delivery.pull_request.number, delivery.pull_request.head
    # A fork can name its branch like one of ours.
    branch = head.ref if head.repo and head.repo.id == delivery.repository.id else ""
    return [
        Changed(number=number, branch=branch, commit=head.sha, sender=delivery.sender.login, is_pull=True)
    ]


@on("pull_request", "edited")
def edited(delivery: Edited) -> Answer:
    return (
        moved(delivery) if "base" in (delivery.changes or {}) else "The edit left the base branch as it was."
    )
