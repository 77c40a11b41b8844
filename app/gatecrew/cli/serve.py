"""`gatecrew serve`."""

import asyncio
import socket
from pathlib import Path

import structlog

from gatecrew.agents.loop import ModelPlayer
from gatecrew.cli import logs
from gatecrew.cli.dotenv import load_own_dotenv
from gatecrew.service.service import open_service
from gatecrew.service.setup import Setup, is_needed
from gatecrew.settings import stored
from gatecrew.settings.github import GitHubSettings
from gatecrew.settings.model import ModelSettings
from gatecrew.settings.sandbox import SandboxSettings
from gatecrew.settings.storage import StorageSettings
from gatecrew.web import dashboard
from gatecrew.web.server import listen, server
from gatecrew.web.setup import SetupPage
from gatecrew.web.webhook import webhook
from gatecrew.workspace.sandbox import open_sandbox


def serve(*, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Runs until it is stopped. With no App in its settings, it prints a link to a page that creates one.

    Parameters
    ----------
    host
        The address to listen on.
    port
        The port to listen on. With 0, any free one.
    """
    logs.to_terminal()
    # Not uvloop: it forks the whole server for each git command, where asyncio uses vfork.
    asyncio.run(_serve(host, port))


async def _serve(host: str, port: int) -> None:
    await load_own_dotenv()
    folder = StorageSettings.load().data_dir
    sandbox = await open_sandbox(SandboxSettings.load(), serving=True)
    with listen(host, port) as listener:
        if is_needed(folder):
            await _set_up(folder, listener)
        github, player = GitHubSettings.load(), ModelPlayer(ModelSettings.load())
        await player.warm()
        async with open_service(folder, github, player, sandbox) as service:
            receive = webhook(github.webhook_secret.get_secret_value(), service.inbox.accept)
            structlog.get_logger().info("listening", url=f"{_address(listener)}/webhook")
            await server(receive, *dashboard.routes(service.store, service.places)).serve([listener])


async def _set_up(folder: Path, listener: socket.socket) -> None:
    setup = Setup(folder)
    page = SetupPage(setup)
    http = server(*page.routes)
    print(
        f"To set gatecrew up, open this link. Keep it to yourself.\n{_address(listener)}{page.path}",
        flush=True,
    )
    finished = asyncio.create_task(setup.done.wait())
    finished.add_done_callback(lambda _: setattr(http, "should_exit", True))
    # It closes its own copy, so that what arrives before the App is ready waits in the backlog.
    await http.serve([listener.dup()])
    if not setup.done.is_set():
        raise KeyboardInterrupt
    stored.apply(folder)


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
