"""POST /webhook: verify, read, hand over, reply."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote_to_bytes

from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from gatecrew.handlers import Malformed, read
from gatecrew.pipeline.intents import Asked
from gatecrew.pipeline.value import Problem
from gatecrew.service.faults import report
from gatecrew.telemetry import metrics
from gatecrew.web.server import Shortcut

MAX_BYTES = 25 * 1024 * 1024
Accept = Callable[[str, Asked], Awaitable[None]]
_Headers = Mapping[bytes, bytes]
_ACCEPTED = PlainTextResponse("Accepted.", 202)
_counter = cache(metrics.deliveries.labels)


def webhook(accept: Accept, secret: str, previous_secret: str = "") -> Shortcut:
    """`accept` gets each delivery that asks for something, and returns once that is safely stored."""
    if not secret.strip():
        raise Problem("Without a secret anyone could send webhooks. Set GATECREW_WEBHOOK_SECRET.")
    keys = [each.encode() for each in (secret, previous_secret) if each.strip()]
    return Shortcut("/webhook", _Endpoint(accept, keys), methods=["POST"])


@dataclass(frozen=True)
class _Endpoint:
    """Plain ASGI, since Starlette's request and its wrappers cost as much as reading the delivery does."""

    accept: Accept
    keys: Sequence[bytes]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(dict(scope["headers"]), receive)
        except Malformed as error:
            response = PlainTextResponse(str(error), 400)
        _counter(response.status_code).inc()
        await response(scope, receive, send)

    async def _answer(self, headers: _Headers, receive: Receive) -> Response:
        if (body := await _body(headers, receive)) is None:
            return PlainTextResponse("The body is over 25 MB.", 413)
        if not self._is_signed(body, headers.get(b"x-hub-signature-256", b"")):
            return PlainTextResponse("The signature does not match GATECREW_WEBHOOK_SECRET.", 401)
        quick = _is_quick(body)
        guid, asked = _read(headers, body) if quick else await asyncio.to_thread(_read, headers, body)
        if not asked.intents:
            return PlainTextResponse(asked.reason)
        try:
            await self.accept(guid, asked)
        except Exception as error:
            report("delivery not stored", error, delivery=guid)
            return PlainTextResponse("The delivery could not be stored. Send it again.", 503)
        return _ACCEPTED

    def _is_signed(self, body: bytes, signature: bytes) -> bool:
        expected = [f"sha256={hmac.digest(key, body, 'sha256').hex()}".encode() for key in self.keys]
        return any(hmac.compare_digest(each, signature) for each in expected)


async def _body(headers: _Headers, receive: Receive) -> bytes | None:
    declared = headers.get(b"content-length", b"")
    if declared.isdigit() and int(declared) > MAX_BYTES:
        return None
    parts, size = [], 0
    while (message := await receive())["type"] == "http.request":
        parts.append(message.get("body", b""))
        if (size := size + len(parts[-1])) > MAX_BYTES:
            return None
        if not message.get("more_body"):
            return b"".join(parts)
    raise Malformed("The sender hung up.")


def _is_quick(body: bytes) -> bool:
    """Most deliveries are read sooner than a thread could take over. Runs of brackets make Markdown slow."""
    if len(body) > 32 * 1024 or not body.startswith(b"{"):
        return False
    return len(body) - len(body.replace(b"[", b"")) < 100  # `count` takes five times as long


def _read(headers: _Headers, body: bytes) -> tuple[str, Asked]:
    event, guid = headers.get(b"x-github-event"), headers.get(b"x-github-delivery")
    if not event or not guid:
        raise Malformed("A delivery needs the X-GitHub-Event and X-GitHub-Delivery headers.")
    if body.startswith(b"payload="):  # the form content type, whose one field holds the JSON
        body = unquote_to_bytes(body.removeprefix(b"payload=").partition(b"&")[0].replace(b"+", b" "))
    return guid.decode("latin-1"), read(event.decode("latin-1"), body)
