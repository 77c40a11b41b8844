"""Whatever deploys has reported on a deployment."""

from gatecrew.handlers.payloads import InRepository, Payload
from gatecrew.handlers.registry import Answer, on
from gatecrew.pipeline.intents import Changed


class Deployment(Payload):
    sha: str
    environment: str


class Reported(InRepository):
    deployment: Deployment


@on("deployment_status", "created")
def reported(delivery: Reported) -> Answer:
    return [Changed(commit=delivery.deployment.sha, environment=delivery.deployment.environment)]
