"""Pushes to our branches. Deleting a branch is a push too."""

from gatecrew.handlers.payloads import InRepository, User
from gatecrew.handlers.registry import Answer, on
from gatecrew.pipeline.intents import Changed
from gatecrew.pipeline.names import BRANCH_PREFIX


class Push(InRepository):
    ref: str
    after: str
    deleted: bool = False
    sender: User | None = None


@on("push")
def pushed(delivery: Push) -> Answer:
    if not delivery.ref.startswith(f"refs/heads/{BRANCH_PREFIX}"):
        return f"The push is not to a {BRANCH_PREFIX} branch."
    return [
        Changed(
            branch=delivery.ref.removeprefix("refs/heads/"),
            commit="" if delivery.deleted else delivery.after,
            sender=delivery.sender.login if delivery.sender else "",
        )
    ]
