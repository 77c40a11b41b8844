"""Streamable HTTP, for this machine alone."""

import socket
from typing import Any

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings

from gatecrew.pipeline.value import Problem

LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise Problem(f"Cannot listen on port {port} ({error}). Choose another with --port.") from None


async def serve(server: MCPServer[Any], door: socket.socket) -> None:
    """A web page can reach loopback too. It gives itself away by its Origin or, after rebinding, its Host."""
    hosts = [f"{name}:{door.getsockname()[1]}" for name in (LOOPBACK, "localhost")]
    own = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts])
    app = server.streamable_http_app(transport_security=own)
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
    await uvicorn.Server(config).serve([door])
