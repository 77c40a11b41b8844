"""`gatecrew doctor`."""

import asyncio
import json as json_module
import logging
import sys
from dataclasses import asdict

from gatecrew.cli import logs
from gatecrew.cli.dotenv import load_own_dotenv
from gatecrew.render.defuse import one_line
from gatecrew.service.checkup import machine
from gatecrew.service.checkup.app import app
from gatecrew.service.checkup.diagnosis import guarded


def doctor(*, json: bool = False) -> None:
    """It reads the server's settings and changes nothing. Exits with 1 if anything failed.

    Parameters
    ----------
    json
        Print one JSON object for each finding.
    """
    logs.to_terminal(logging.ERROR)
    sys.exit(asyncio.run(_examine(json)))


async def _examine(json: bool) -> int:
    await load_own_dotenv()
    parts = {"App": app, "model": machine.models, "sandbox": machine.sandbox, "disk": machine.disk}
    failed = False
    for subject, examine in parts.items():
        async for found in guarded(subject, examine()):
            failed |= found.status == "failed"
            line = f"{found.status:8} {found.subject}: {one_line(found.detail)}"
            print(json_module.dumps(asdict(found)) if json else line, flush=True)
    return int(failed)
