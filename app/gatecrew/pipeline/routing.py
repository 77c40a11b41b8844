"""How a run moves between its stages, and when the branch is brought up to date."""

from dataclasses import replace

from gatecrew.pipeline.gates import GATES, Choice, Gate
from gatecrew.pipeline.state import Done, Shipment, State
from gatecrew.pipeline.verdicts import may_push
from gatecrew.pipeline.workflows import RUN_FLAGS, Stage


def enter(state: State, index: int, reason: str = "", feedback: tuple[Done, ...] = ()) -> State:
    """Go to the first stage from `index` on that applies. What it and later ones said before is void."""
    void = {stage.name for stage in state.workflow.stages[index:]}
    state = replace(
        state,
        cursor=index,
        attempt=state.position,
        reason=reason,
        feedback=feedback,
        ended={},
        draft="",
        gate=None,
        flags=frozenset(flag for flag in state.flags if flag.partition(".")[0] not in void),
    )
    stage = state.stage
    if stage is None:
        return ship(state, documents=True)
    because = [flag for flag in stage.when if flag in state.flags]
    if stage.when and not because:
        return enter(state, index + 1, reason, feedback)
    if stage.name in state.adopted:
        return go_on(replace(state, adopted=state.adopted - {stage.name}))
    if stage.gate:
        return _open_stage_gate(state, stage, because)
    return ship(state, documents=False) if stage.writes or stage.measure else state


def go_on(state: State, flags: tuple[str, ...] = ()) -> State:
    """Leave the current stage for the next, with what it found to be true."""
    name = state.workflow.stages[state.cursor].name
    return enter(replace(state, flags=state.flags | {f"{name}.{flag}" for flag in flags}), state.cursor + 1)


def go_back(state: State, target: str, reason: str, feedback: tuple[Done, ...] = ()) -> State:
    return enter(replace(state, adopted=frozenset()), state.workflow.index(target), reason, feedback)


def stop(
    state: State, name: str, reason: str, choices: tuple[Choice, ...] = ("retry",), back: str = ""
) -> State:
    """Open one of the host's gates."""
    return replace(state, gate=Gate(state.position, name, reason, choices, back))


def carry_on(state: State) -> State:
    """Take up what was interrupted: steps start afresh, and an open gate is asked again."""
    gate = state.gate and replace(state.gate, id=state.position, comment=0, shown_at=None)
    return replace(state, attempt=state.position, gate=gate)


def _open_stage_gate(state: State, stage: Stage, because: list[str]) -> State:
    kind = GATES[stage.gate]
    returns: tuple[Choice, ...] = ("answer", "reject")
    choices = (*kind.passes, *(choice for choice in returns if choice in stage.back))
    reasons = [RUN_FLAGS.get(flag) or "the {} says: {}".format(*flag.split(".")) for flag in because]
    if kind.shows_branch:
        state = ship(state, documents=True)
    gate = Gate(state.position, stage.gate, "; ".join(reasons).replace("_", " "), choices)
    return replace(state, gate=gate, ready=state.ready or kind.readies)


def ship(state: State, *, documents: bool) -> State:
    """Ask for a push if there is newly reviewed code, or with `documents`, anything new to read.

    Each push restarts the repository's CI and can dismiss people's approvals. So documents
    otherwise wait for the next code, and once the pull request is ready only a file that a
    person asked for by name goes alone.
    """
    shown = state.shipment or state.head
    safe = shown.code if shown else state.started.code
    code = state.code if may_push(state, state.code) else safe
    unshown = state.documents[shown.documents if shown else 0 :]
    if state.ready:
        named = {stage.name for stage in state.workflow.stages if stage.file}
        unshown = tuple(document for document in unshown if document.part in named)
    if code != safe or (unshown and (documents or not shown)):
        round_ = state.round if code != safe else state.shipment.round if state.shipment else 0
        return replace(state, shipment=Shipment(state.position, code, len(state.documents), round_))
    return state


def without_unpushed_rounds(state: State) -> State:
    """For code that will never be pushed. Any document written about it may quote it."""
    shown = state.shipment or state.head
    planning = {stage.name for stage in state.workflow.stages[: state.workflow.writer]}
    pushed = shown.documents if shown else 0
    plans = tuple(document for document in state.documents[pushed:] if document.part in planning)
    return replace(state, documents=state.documents[:pushed] + plans)
