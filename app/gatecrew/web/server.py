"""The HTTP server."""

import asyncio
import socket
from collections.abc import Awaitable, Callable

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute, Route

from gatecrew.pipeline.value import Problem


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise Problem(
            f"Cannot listen on {host}:{port}: {error}. Choose another with --host and --port."
        ) from None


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

    config = uvicorn.Config(
        Starlette(routes=[*routes, Route("/healthz", healthz)]),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)
