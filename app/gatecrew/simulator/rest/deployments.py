"""Deployments and their statuses."""

from functools import partial

from gatecrew.simulator.exchange import Reply
from gatecrew.simulator.refusal import Refused
from gatecrew.simulator.routes import REPO, Call, found, route
from gatecrew.simulator.rules import deployments
from gatecrew.simulator.shapes import deployments as shapes
from gatecrew.simulator.state import Deployment

_EARLIER_KEPT = 90 * 24 * 3600
_ALL = REPO + "/deployments"
_STATUSES = _ALL + "/{deployment_id}/statuses"


def _deployment(call: Call) -> Deployment:
    return found(each for each in call.repo.deployments if each.id == call.id("deployment_id"))


@route("POST", _ALL, "deployments=write")
def create_deployment(call: Call) -> Reply:
    new = call.body(deployments.New, nullable=("description", "payload"))
    if made := deployments.create(call.repo, call.bot, new):
        return Reply(201, shapes.deployment(made))
    return Reply(202, {"message": deployments.merged(call.repo, new.ref)})


@route("GET", _ALL, "deployments=read")
def list_deployments(call: Call) -> Reply:
    chosen = [
        each
        for each in reversed(call.repo.deployments)
        if all(call.query.get(name) in (None, getattr(each, name)) for name in ("sha", "ref", "task"))
        and call.query.get("environment", each.environment).lower() == each.environment.lower()
    ]
    return call.page(chosen, shapes.deployment)


@route("DELETE", _ALL + "/{deployment_id}", "deployments=write")
def delete_deployment(call: Call) -> Reply:
    gone = _deployment(call)
    others = [each for each in call.repo.deployments if each is not gone]
    if others and gone.state == "success":
        reason = (
            "We cannot delete an active deployment unless it is the only deployment in a given environment."
        )
        raise Refused(422, "Validation Failed", [reason])
    call.repo.deployments = others
    return Reply(204)


@route("POST", _STATUSES, "deployments=write")
def create_status(call: Call) -> Reply:
    deployment = _deployment(call)
    status = deployments.report(deployment, call.bot, call.body(deployments.Report))
    return Reply(201, shapes.status(deployment, status))


@route("GET", _STATUSES, "deployments=read")
def list_statuses(call: Call) -> Reply:
    deployment = _deployment(call)
    since = call.world.clock.now() - _EARLIER_KEPT
    kept = [each for each in deployment.statuses[:-1] if each.created_at > since] + deployment.statuses[-1:]
    return call.page(kept[::-1], partial(shapes.status, deployment))
