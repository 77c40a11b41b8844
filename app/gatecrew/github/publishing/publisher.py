"""One pass over one run."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from gatecrew.github.errors import GitHubError, is_refusal
from gatecrew.github.mending import mend
from gatecrew.github.publishing import checks, comments, pull, reviews
from gatecrew.github.publishing.board import Board, Interrupted
from gatecrew.github.watch import Watch
from gatecrew.pipeline.state import State
from gatecrew.pipeline.verdicts import verdict
from gatecrew.runner.branch import deliver
from gatecrew.runner.stopping import hold_up
from gatecrew.store.notes import CAUGHT_UP, CHANGED

Duty = Callable[[Board, State], Awaitable[None]]
_WATCH_SECONDS = 0.2


async def publish(watch: Watch) -> Board:
    """A write can wait long for its turn. No green check waits behind it to be taken back."""
    board = Board(watch, await watch.runs.notes.of(watch.run.id), green=verdict(await watch.state()).green)
    writing = asyncio.create_task(_write_all(board))
    try:
        while not (await asyncio.wait([writing], timeout=_WATCH_SECONDS))[0]:
            red = board.green and not verdict(await watch.state()).green
            if red and board.green:
                raise Interrupted
    finally:
        writing.cancel()
        await asyncio.wait([writing])
    writing.result()
    return board


async def _write_all(board: Board) -> None:
    """In order of urgency. One that fails does not keep the later ones back."""
    duties: list[Duty] = [
        *([partial(_essential, checks.show)] if board.noted.get("green") else []),
        *([] if board.noted.get("status") else [comments.status]),
        _catch_up,
        _branch,
        partial(_essential, pull.open_it),
        _mend,
        partial(_essential, checks.show),
        pull.describe,
        reviews.post,
        comments.gate,
        comments.outcome,
        comments.status,
        comments.labels,
    ]
    faults = []
    for duty in duties:
        try:
            await duty(board, await board.watch.state())
        except Interrupted:
            raise
        except Exception as error:
            faults.append(error)
    if faults:
        raise next((fault for fault in faults if not is_refusal(fault)), faults[0])


async def _essential(duty: Duty, board: Board, state: State) -> None:
    """Without these the run can deliver nothing, so a refusal stops it."""
    try:
        await duty(board, state)
    except GitHubError as error:
        if not is_refusal(error):
            raise
        await hold_up(board.run, board.ledgers, str(error))


async def _catch_up(board: Board, state: State) -> None:
    news = board.noted.get(CHANGED, "")
    if (state.terms is None and not state.over) or news != board.noted.get(CAUGHT_UP, ""):
        await board.watch.catch_up()
        await board.note(CAUGHT_UP, news)


async def _branch(board: Board, state: State) -> None:
    await deliver(board.run, board.place.site, board.ledgers)


async def _mend(board: Board, state: State) -> None:
    await mend(board.watch, state)
