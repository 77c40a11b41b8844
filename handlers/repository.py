"""Changes to a repository as a whole."""

from gatecrew.handlers.payloads import Delivery
from gatecrew.handlers.registry import Answer, on
from gatecrew.pipeline.intents import Changed, Removed


@on("repository", "renamed", "transferred", "privatized", "publicized", "edited")
def changed(delivery: Delivery) -> Answer:
    return [Changed(sender=delivery.sender.login)]


@on("repository", "archived", "deleted")
def closed(delivery: Delivery) -> Answer:
    return [Removed(installation=delivery.installation_id, repositories=(delivery.repository.id,))]
