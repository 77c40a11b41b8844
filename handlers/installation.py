"""The App loses a whole account."""

from gatecrew.handlers.payloads import Identified, Payload
from gatecrew.handlers.registry import Answer, on
from gatecrew.pipeline.intents import Removed


class Uninstalled(Payload):
    installation: Identified = Identified(id=0)


@on("installation", "deleted", "suspend")
def uninstalled(delivery: Uninstalled) -> Answer:
    return [Removed(installation=delivery.installation.id)]
