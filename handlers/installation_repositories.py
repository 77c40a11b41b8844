"""The App loses some of an account's repositories."""

from gatecrew.handlers.payloads import Identified, Payload
from gatecrew.handlers.registry import Answer, on
from gatecrew.pipeline.intents import Removed


class Narrowed(Payload):
    installation: Identified = Identified(id=0)
    repositories_removed: list[Identified]


@on("installation_repositories", "removed")
def narrowed(delivery: Narrowed) -> Answer:
    lost = tuple(repository.id for repository in delivery.repositories_removed)
    # `Removed` with no repository would mean all of them.
    return (
        [Removed(installation=delivery.installation.id, repositories=lost)]
        if lost
        else "It names no repository."
    )
