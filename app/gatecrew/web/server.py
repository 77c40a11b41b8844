"""The HTTP server."""

import asyncio
import socket
from collections.abc import Awaitable, Callable

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute, Route
from starlette.types import Receive, Scope, Send

from gatecrew.pipeline.value import Problem


class Shortcut(Route):
    """A POST to it passes by Starlette's router and middleware, which take a tenth of a delivery's time."""


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise Problem(
            f"Cannot listen on {host}:{port}: {error}. Choose another with --host and --port."
        ) from None
    # asyncio sets this only on sockets that it made. Without it, a kept connection's answers come 40 ms late.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def readiness(obstacle: Callable[[], Awaitable[str]]) -> Route:
    async def readyz(request: Request) -> PlainTextResponse:
        cause = await obstacle()
        return PlainTextResponse(cause or "ok", 503 if cause else 200)

    return Route("/readyz", readyz)


async def serve_until(event: asyncio.Event, http: uvicorn.Server, listener: socket.socket) -> None:
    waiting = asyncio.create_task(event.wait())
    waiting.add_done_callback(lambda _: setattr(http, "should_exit", True))
    try:
        await http.serve([listener])
    finally:
        waiting.cancel()


def server(*routes: BaseRoute) -> uvicorn.Server:
    async def healthz(request: Request) -> PlainTextResponse:
        return PlainTextResponse("ok")

    routed = Starlette(routes=[*routes, Route("/healthz", healthz)])
    shortcuts = {route.path: route.app for route in routes if isinstance(route, Shortcut)}

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        chosen = shortcuts.get(scope["path"], routed) if scope["method"] == "POST" else routed
        await chosen(scope, receive, send)

    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
