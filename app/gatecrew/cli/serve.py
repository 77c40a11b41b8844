"""`gatecrew serve`."""

import asyncio

import structlog

from gatecrew.agents.loop import ModelPlayer
from gatecrew.cli import logs
from gatecrew.cli.dotenv import load_own_dotenv
from gatecrew.service.service import open_service
from gatecrew.settings.github import GitHubSettings
from gatecrew.settings.model import ModelSettings
from gatecrew.settings.sandbox import SandboxSettings
from gatecrew.settings.storage import StorageSettings
from gatecrew.web.server import listen, server
from gatecrew.workspace.sandbox import open_sandbox


def serve(*, host: str = "127.0.0.1", port: int = 8000) -> None:
    """Runs until it is stopped.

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
    github, player = GitHubSettings.load(), ModelPlayer(ModelSettings.load())
    sandbox = await open_sandbox(SandboxSettings.load(), serving=True)
    await player.warm()
    with listen(host, port) as listener:
        async with open_service(StorageSettings.load().data_dir, github, player, sandbox) as service:
            http = server(github.webhook_secret.get_secret_value(), service.inbox.accept)
            address = f"[{host}]" if ":" in host else host
            structlog.get_logger().info(
                "listening", url=f"http://{address}:{listener.getsockname()[1]}/webhook"
            )
            await http.serve([listener])
