"""A gate in a terminal: asking it, and obeying the answer."""

import asyncio
import os
import sys
import termios
from functools import partial

from gatecrew.handlers.commands import Parsed, parse
from gatecrew.pipeline.decisions import Refusal, decide
from gatecrew.pipeline.entries import Cancelled
from gatecrew.pipeline.overrides import named_checks, override
from gatecrew.pipeline.state import State
from gatecrew.render import views
from gatecrew.runner.local import Driver
from gatecrew.runner.overruling import with_withheld
from gatecrew.runner.workshop import person, typed
from gatecrew.store.runs import Run

_HELP = (
    "Answer with one of the gate's commands; the `/` may be left out. `/status` says where the run stands, "
    "`/cancel` ends it, and Ctrl-D leaves it for `gatecrew run --resume`."
)


async def read_line() -> str | None:
    """None at Ctrl-D. It does not block, so that Ctrl-C is heard."""
    loop, terminal = asyncio.get_running_loop(), sys.stdin.fileno()
    entered = asyncio.Event()
    loop.add_reader(terminal, entered.set)
    try:
        await entered.wait()
    finally:
        loop.remove_reader(terminal)
    return os.fsdecode(os.read(terminal, 65_536)) or None


def drop_typeahead() -> None:
    """What was typed before a gate was shown is no answer to it."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)


async def obey(driver: Driver, run: Run, seen: State, line: str) -> Refusal | None:
    """`seen` is the run as the person was shown it. Gives what to tell them, if nothing was decided."""
    ledgers, line = driver.store.ledgers, typed(line)
    command = next(iter(parse(line if line.startswith("/") else f"/{line}")), Parsed("help"))
    match command.kind:
        case "cancel":
            await ledgers.append(driver.root.id, Cancelled(reason=f"Cancelled by {person()}"))
            return None
        case "approve" | "reject" | "manual" | "answer" | "retry" as choice:
            decision = partial(decide, choice=choice, by=person(), text=command.text, named=command.gate)
            return await driver.record(run, seen, decision)
        case "override":
            made = override(seen, named_checks(command.names), person(), command.text, admin=True)
            if isinstance(made, Refusal):
                return made
            entry = await with_withheld(made, driver.site, ledgers, run.id, seen)
            return await driver.record(run, seen, lambda state: entry)
        case "status":
            return Refusal(views.status(seen))
        case "unclear":
            return Refusal(command.text)
        case "help":
            return Refusal(_HELP)
        case other:
            return Refusal(f"`/{other}` works on GitHub only. {_HELP}")
