"""POST /webhook: verify, read, hand over, reply."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable
from urllib.parse import unquote_to_bytes

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from gatecrew.handlers import Malformed, read
from gatecrew.pipeline.intents import Asked
from gatecrew.pipeline.value import Problem
from gatecrew.service.faults import report
from gatecrew.telemetry import metrics

MAX_BYTES = 25 * 1024 * 1024


def webhook(accept: Callable[[str, Asked], Awaitable[None]], secret: str, previous_secret: str = "") -> Route:
    """`accept` gets each delivery that asks for something, and returns once that is safely stored."""
    if not secret.strip():
        raise Problem("Without a secret anyone could send webhooks. Set GATECREW_WEBHOOK_SECRET.")

    keys = [each.encode() for each in (secret, previous_secret) if each.strip()]

    async def endpoint(request: Request) -> Response:
        response = await answer(request)
        metrics.deliveries.labels(response.status_code).inc()
        return response

    async def answer(request: Request) -> Response:
        try:
            if (body := await _body(request)) is None:
                return PlainTextResponse("The body is over 25 MB.", 413)
            signature = request.headers.get("x-hub-signature-256", "").encode()
            expected = (f"sha256={hmac.digest(key, body, 'sha256').hex()}".encode() for key in keys)
            if not any(hmac.compare_digest(each, signature) for each in expected):
                return PlainTextResponse("The signature does not match GATECREW_WEBHOOK_SECRET.", 401)
            quick = _is_quick(body)
            guid, asked = _read(request, body) if quick else await asyncio.to_thread(_read, request, body)
        except (Malformed, ClientDisconnect) as error:
            return PlainTextResponse(str(error), 400)
        if not asked.intents:
            return PlainTextResponse(asked.reason)
        try:
            await accept(guid, asked)
        except Exception as error:
            report("delivery not stored", error, delivery=guid)
            return PlainTextResponse("The delivery could not be stored. Send it again.", 503)
        return PlainTextResponse("Accepted.", 202)

    return Route("/webhook", endpoint, methods=["POST"])


async def _body(request: Request) -> bytes | None:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > MAX_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        if len(body) + len(chunk) > MAX_BYTES:
            return None
        body += chunk
    return bytes(body)


def _is_quick(body: bytes) -> bool:
    """Most deliveries are read sooner than a thread could take over. Runs of brackets make Markdown slow."""
    return len(body) <= 32 * 1024 and body.startswith(b"{") and body.count(b"[") < 100


def _read(request: Request, body: bytes) -> tuple[str, Asked]:
    event, guid = request.headers.get("x-github-event"), request.headers.get("x-github-delivery")
    if not event or not guid:
        raise Malformed("A delivery needs the X-GitHub-Event and X-GitHub-Delivery headers.")
    if body.startswith(b"payload="):  # the form content type, whose one field holds the JSON
        body = unquote_to_bytes(body.removeprefix(b"payload=").partition(b"&")[0].replace(b"+", b" "))
    return guid, read(event, body)
