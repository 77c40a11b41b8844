"""`gatecrew log`."""

import asyncio
import json as json_module
from typing import Any

from gatecrew.cli.stored import servers_store
from gatecrew.render.decision_log import as_lines, record_of


def log(*, repository: str = "", last: int = 20, json: bool = False) -> None:
    """It reads the server's database, and can be run while the server is.

    Parameters
    ----------
    repository
        Only this one, as OWNER/NAME.
    last
        How many of the newest runs to show.
    json
        Print one JSON object for each run.
    """
    for record in asyncio.run(_records(repository, last)):
        print(json_module.dumps(record) if json else "\n".join([*as_lines(record), ""]))


async def _records(repository: str, last: int) -> list[dict[str, Any]]:
    async with servers_store() as store:
        runs = await store.runs.newest(repository, last)
        return [
            record_of(run.id, run.repository.full_name, await store.ledgers.state(run.id)) for run in runs
        ]
