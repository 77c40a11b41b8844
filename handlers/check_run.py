"""The end of another App's check, for which a run may be waiting."""

from gatecrew.handlers.payloads import Delivery, Payload
from gatecrew.handlers.registry import Answer, on
from gatecrew.pipeline.intents import Changed
from gatecrew.pipeline.names import CHECK_PREFIX


class CheckRun(Payload):
    name: str
    head_sha: str


class Completed(Delivery):
    check_run: CheckRun


@on("check_run", "completed")
def completed(delivery: Completed) -> Answer:
    if delivery.check_run.name.startswith(CHECK_PREFIX):
        return "One of gatecrew's own checks asks for nothing."
    return [Changed(commit=delivery.check_run.head_sha, sender=delivery.sender.login)]
