"""Finds the handler for a delivery. Nothing here does any I/O."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, get_type_hints

from pydantic import ValidationError

from gatecrew.handlers.payloads import InRepository, Payload
from gatecrew.pipeline.intents import Asked, Intent, Repository
from gatecrew.pipeline.value import Problem

Answer = Sequence[Intent] | str
"""What a delivery asks for, or why it asks for nothing."""
Handler = TypeVar("Handler", bound=Callable[[Any], Answer])

HANDLERS: dict[tuple[str, str], tuple[type[Payload], Callable[[Any], Answer]]] = {}


class Malformed(Problem):
    """The body is not what GitHub sends for its event."""


def on(event: str, *actions: str) -> Callable[[Handler], Handler]:
    """Registers a handler. The type of its `delivery` parameter says which fields it needs."""

    def register(handler: Handler) -> Handler:
        for action in actions or ("",):
            HANDLERS[event, action] = get_type_hints(handler)["delivery"], handler
        return handler

    return register


def read(event: str, payload: bytes | dict[str, Any]) -> Asked:
    """What one delivery asks for, before any permission check."""
    fields = _json_object(payload)
    action = fields.get("action", "")
    if not isinstance(action, str) or (event, action) not in HANDLERS:
        return Asked(repository=_repository(fields), reason=_unused(event, action))
    model, handler = HANDLERS[event, action]
    try:
        delivery = model.model_validate(fields)
        answer = handler(delivery)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
        raise Malformed(f"This is not a whole {event} payload. {'; '.join(faults)}.") from None
    repository = delivery.place() if isinstance(delivery, InRepository) else None
    if isinstance(answer, str):
        return Asked(repository=repository, reason=answer)
    return Asked(repository=repository, intents=tuple(answer))


def _json_object(payload: bytes | dict[str, Any]) -> dict[str, Any]:
    try:
        fields = payload if isinstance(payload, dict) else json.loads(payload)
    except ValueError as error:
        raise Malformed(f"The payload is not JSON: {error}.") from None
    except RecursionError:
        raise Malformed("The payload is nested too deeply to be GitHub's.") from None
    if not isinstance(fields, dict):
        raise Malformed("The payload is not a JSON object.")
    return fields


def _unused(event: str, action: object) -> str:
    if not any(known == event for known, _ in HANDLERS):
        return f"gatecrew does not use {event[:60]!a} events."
    if not action or not isinstance(action, str):
        raise Malformed(f"This is not a whole {event} payload. It names no action.")
    return f"gatecrew does not use the {action[:60]!a} action of {event} events."


def _repository(fields: dict[str, Any]) -> Repository | None:
    try:
        return InRepository.model_validate(fields).place()
    except ValidationError:
        return None
