"""`gatecrew worker`."""

import asyncio

import structlog

from gatecrew.cli.running import configure, running
from gatecrew.pipeline.value import Problem
from gatecrew.settings.sandbox import SandboxSettings
from gatecrew.workspace.sandbox import open_sandbox


def worker() -> None:
    """Runs until it is stopped, with the settings of `serve` and a data folder of its own."""
    asyncio.run(_work())


async def _work() -> None:
    storage = await configure()
    if not storage.database_url:
        raise Problem("A worker shares the server's PostgreSQL database. Set GATECREW_DATABASE_URL on both.")
    async with running(storage, await open_sandbox(SandboxSettings.load(), serving=True)) as (_, stopping):
        structlog.get_logger().info("working")
        await stopping.wait()
