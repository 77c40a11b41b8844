"""A run's checks. They attach to a commit, so a green verdict must hold for all that shares it."""

from contextlib import suppress

from gatecrew.github import terms
from gatecrew.github.checks import CommitChecks
from gatecrew.github.errors import Gone
from gatecrew.github.publishing.board import Board, Interrupted
from gatecrew.pipeline.state import State
from gatecrew.pipeline.verdicts import Verdict, verdict
from gatecrew.render import check_views
from gatecrew.render.check_views import VERDICT, Check

_SUPERSEDED = "The branch has moved on from this commit"


async def show(board: Board, state: State) -> None:
    unpushed = state.shipment or (state.head and not state.pull)
    board.askable = state.open_gate if state.holdup or not unpushed else None
    if state.head is None or not (state.pull or state.theirs):
        return
    if verdict(state).green:
        await board.watch.catch_up()
        state = await board.watch.state()
    board.green = verdict(state).green
    await _leave_former_heads(board, state)
    assert state.head
    closed = state.merged or (state.cancelled and state.cancelled.closed)
    if not (closed and await _left_to_others(board, state.head.commit)):
        await _show_on_head(board, state, state.head.commit)


async def _show_on_head(board: Board, state: State, commit: str) -> None:
    checks = await CommitChecks.read(board.api, commit, board.run.id)
    if board.green and not state.merged:
        board.held_back = await _held_back(board, state, commit)
    decided = board.verdict(state)
    shown = check_views.verdict_check(state, decided)
    if decided.green:
        await board.note("green", commit)
    elif checks.is_green(VERDICT):
        await checks.show(shown)
    for check in check_views.checks(state):
        await checks.show(check)
    if decided.green and not verdict(await board.watch.state()).green:
        raise Interrupted
    turns_green = decided.green and not checks.is_green(VERDICT)
    await checks.show(shown)
    # Another run on this commit may have turned red while that write waited for its turn.
    if turns_green and await _others_on(board, commit) and await _held_back(board, state, commit):
        raise Interrupted
    if not decided.green and board.noted.get("green"):
        await _tell_the_queue(board, state)
        await board.note("green", "")


async def _held_back(board: Board, state: State, commit: str) -> Verdict | None:
    watch = board.watch
    if not state.pull:
        try:
            members = await terms.members_of(board.place, board.ledgers, watch.runs, state)
        except terms.QueueUnread as problem:
            return Verdict("failure", str(problem))
        for member in members:
            if not (member.state and verdict(member.state).green):
                return Verdict("failure", f"#{member.number} is in this group, and has not passed")
        return None if members else Verdict(None, "Waiting for the merge queue to list this group")
    for pull in await board.api.open_pulls_at(commit):
        other = await terms.state_at(board.place, board.ledgers, watch.runs, pull.number, commit)
        passed = (
            other and other.head and other.head.code.base_branch == pull.base_ref and verdict(other).green
        )
        if pull.number != state.pull and not passed:
            return Verdict(
                "action_required", f"#{pull.number} has the same head, and has not passed. Check or close it"
            )
    return None


async def _others_on(board: Board, commit: str) -> list[str]:
    runs = await board.watch.runs.about(board.place.id, commit=commit)
    return [run.id for run in runs if run.live and run.id != board.run.id]


async def _left_to_others(board: Board, commit: str) -> bool:
    """A commit that this run is done with belongs to any other run that is still on it."""
    others = await _others_on(board, commit)
    if others and board.noted.get("handed over") != commit:
        for run in others:
            await board.watch.runs.look_again(run)
        await board.note("handed over", commit)
    return bool(others)


async def _tell_the_queue(board: Board, state: State) -> None:
    for run in await board.watch.runs.live(board.place.id, "checks", state.code.base_branch):
        if not run.pull and run.id != board.run.id:
            await board.watch.runs.look_again(run.id)


async def _leave_former_heads(board: Board, state: State) -> None:
    """None stays in progress, nor green for another pull request to borrow."""
    left = int(board.noted.get("left", 0))
    for index, commit in enumerate(state.former_heads[left:], left + 1):
        if state.head and commit != state.head.commit and not await _left_to_others(board, commit):
            with suppress(Gone):
                checks = await CommitChecks.read(board.api, commit, board.run.id)
                for name, there in list(checks.latest.items()):
                    if there.conclusion is None or (name == VERDICT and checks.is_green(name)):
                        await checks.show(Check(name, "cancelled", _SUPERSEDED, f"{_SUPERSEDED}."))
        await board.note("left", str(index))
