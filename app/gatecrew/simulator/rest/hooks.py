"""The App's webhook, and the record of its deliveries."""

from gatecrew.simulator.clock import stamp
from gatecrew.simulator.deliveries import Delivery
from gatecrew.simulator.exchange import Reply
from gatecrew.simulator.refusal import Json, Refused
from gatecrew.simulator.routes import JWT, Call, found, route

_KEPT_FOR = 3 * 24 * 3600


def _shape(delivery: Delivery) -> Json:
    return {
        "id": delivery.id,
        "guid": delivery.guid,
        "delivered_at": stamp(delivery.delivered_at),
        "redelivery": delivery.redelivery,
        "duration": delivery.duration,
        "status": delivery.status,
        "status_code": delivery.status_code,
        "event": delivery.event,
        "action": delivery.action,
        "installation_id": delivery.payload.get("installation", {}).get("id"),
        "repository_id": delivery.payload.get("repository", {}).get("id"),
    }


def _on_record(call: Call) -> list[Delivery]:
    """Newest first."""
    oldest = call.world.clock.now() - _KEPT_FOR
    tried = (each for each in call.world.deliveries if each.status and each.delivered_at > oldest)
    return sorted(tried, key=lambda each: (each.delivered_at, each.id), reverse=True)


def _delivery(call: Call) -> Delivery:
    return found(each for each in _on_record(call) if each.id == call.id("delivery_id"))


@route("GET", "/app/hook/config", JWT)
def get_config(call: Call) -> Json:
    return {
        "url": call.world.deliveries.url or "",
        "content_type": "json",
        "secret": "********",
        "insecure_ssl": "0",
    }


@route("GET", "/app/hook/deliveries", JWT)
def list_deliveries(call: Call) -> Reply:
    deliveries = _on_record(call)
    if cursor := call.query.get("cursor"):
        cursors = [f"v1_{each.id}" for each in deliveries]
        if cursor not in cursors:
            raise Refused(400, "Invalid cursor")
        deliveries = deliveries[cursors.index(cursor) :]
    if "status" in call.query:
        succeeded = call.choice("status", "success", "failure") == "success"
        deliveries = [each for each in deliveries if (each.status == "OK") == succeeded]
    page, rest = deliveries[: call.per_page], deliveries[call.per_page :]
    headers = {"Link": call.link("next", cursor=f"v1_{rest[0].id}")} if rest else {}
    return Reply(200, [_shape(each) for each in page], headers)


@route("GET", "/app/hook/deliveries/{delivery_id}", JWT)
def get_delivery(call: Call) -> Json:
    delivery = _delivery(call)
    request = {"headers": call.world.deliveries.headers(delivery), "payload": delivery.payload}
    return _shape(delivery) | {"request": request, "response": {"headers": None, "payload": None}}


@route("POST", "/app/hook/deliveries/{delivery_id}/attempts", JWT)
def redeliver(call: Call) -> Reply:
    delivery = _delivery(call)
    call.world.deliveries.add(delivery.event, delivery.payload, repeats=delivery)
    return Reply(202, {})
