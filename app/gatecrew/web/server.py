"""The HTTP server."""

import socket
from collections.abc import Awaitable, Callable

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from gatecrew.pipeline.intents import Asked
from gatecrew.pipeline.value import Problem
from gatecrew.web.webhook import webhook


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, OverflowError) as error:
        raise Problem(
            f"Cannot listen on {host}:{port}: {error}. Choose another with --host and --port."
        ) from None


def server(secret: str, accept: Callable[[str, Asked], Awaitable[None]]) -> uvicorn.Server:
    async def healthz(request: Request) -> PlainTextResponse:
        return PlainTextResponse("ok")

    routes = [Route("/webhook", webhook(secret, accept), methods=["POST"]), Route("/healthz", healthz)]
    config = uvicorn.Config(
        Starlette(routes=routes),
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)
