"""The App gains or loses some of an account's repositories."""

from gatecrew.handlers.installation import Listed, additions
from gatecrew.handlers.payloads import Identified, Payload
from gatecrew.handlers.registry import Answer, on
from gatecrew.pipeline.intents import Removed


class Widened(Payload):
    installation: Identified = Identified(id=0)
    repositories_added: tuple[Listed, ...]


class Narrowed(Payload):
    installation: Identified = Identified(id=0)
    repositories_removed: list[Identified]


@on("installation_repositories", "added")
def widened(delivery: Widened) -> Answer:
    return additions(delivery.installation.id, delivery.repositories_added)


@on("installation_repositories", "removed")
def narrowed(delivery: Narrowed) -> Answer:
    lost = tuple(repository.id for repository in delivery.repositories_removed)
    # `Removed` with no repository would mean all of them.
    return (
        [Removed(installation=delivery.installation.id, repositories=lost)]
        if lost
        else "It names no repository."
    )
