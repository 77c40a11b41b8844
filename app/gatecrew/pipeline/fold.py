"""From a ledger to a state."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import assert_never

from gatecrew.pipeline import entries
from gatecrew.pipeline.decisions import decided, noted
from gatecrew.pipeline.entries import Entry
from gatecrew.pipeline.gates import Gate
from gatecrew.pipeline.outcomes import step_ended
from gatecrew.pipeline.routing import carry_on, enter, ship, without_unpushed_rounds
from gatecrew.pipeline.state import Head, State


def fold(ledger: Iterable[Entry]) -> State:
    first, *rest = ledger
    if not isinstance(first, entries.Started):
        raise ValueError("A ledger begins with its start.")
    return reduce(apply, rest, _started(first))


def apply(state: State, entry: Entry) -> State:  # noqa: C901 (one line for each kind of entry)
    """An entry that no longer fits, such as a late result, changes nothing."""
    state = replace(state, position=state.position + 1)
    match entry:
        case entries.Spend(usage=usage):
            return replace(
                state, spent=state.spent + usage, spent_since_grant=state.spent_since_grant + usage
            )
        case entries.Started():
            return state
        case _ if state.merged:
            return state
        case entries.Failure(step=""):
            return replace(
                state, holdup=state.holdup or Gate(state.position, "stopped", entry.message, ("retry",))
            )
        case entries.Result() | entries.Failure():
            return step_ended(state, entry)
        case entries.Shown():
            return _shown(state, entry)
        case entries.Decision():
            return decided(state, entry)
        case entries.Flagged():
            return replace(state, flags=state.flags | {entry.flag})
        case entries.Committed():
            return _committed(state, entry)
        case entries.Pushed():
            return _pushed(state, entry)
        case entries.Opened():
            return replace(state, pull=entry.pull)
        case entries.Cancelled():
            return _cancelled(state, entry)
        case entries.Resumed():
            return _resumed(state, entry)
        case entries.Merged():
            return replace(state, merged=True, shipment=None, holdup=None)
        case _:
            assert_never(entry)


def _started(entry: entries.Started) -> State:
    state = noted(State(started=entry, code=entry.code, flags=frozenset(entry.flags)), entry.by, entry.note)
    if found := entry.adopted:
        stages, writer = entry.workflow.stages, entry.workflow.writer or 0
        written = {document.part for document in found.documents}
        adopted = {stage.name for stage in stages[:writer] if stage.agent and stage.name in written}
        state = replace(
            state,
            documents=found.documents,
            head=Head(found.commit, entry.code, len(found.documents)),
            adopted=frozenset(adopted | ({stages[writer].name} if found.has_code else set())),
            round=max(
                found.has_code, sum(document.part == stages[writer].name for document in found.documents)
            ),
        )
    return enter(state, 0)


def _shown(state: State, entry: entries.Shown) -> State:
    gate = state.open_gate
    if gate is None or gate.id != entry.gate or gate.shown_at:
        return state
    shown = replace(gate, comment=entry.comment, shown_at=entry.created_at)
    state = replace(state, gates_shown=state.gates_shown + 1)
    return replace(state, holdup=shown) if state.holdup else replace(state, gate=shown)


def _committed(state: State, entry: entries.Committed) -> State:
    if state.shipment is None or state.shipment.id != entry.shipment:
        return state
    return replace(state, commits={**state.commits, entry.commit: state.shipment})


def _pushed(state: State, entry: entries.Pushed) -> State:
    before, ours = state.head, state.commits.get(entry.commit)
    documents = ours.documents if ours else before.documents if before else 0
    state = replace(state, head=Head(entry.commit, entry.code, documents), commits={})
    if before and before.commit != entry.commit:
        state = replace(state, former_heads=(*state.former_heads, before.commit))
    if ours and ours.code == entry.code:
        state = replace(state, shipment=None if state.shipment == ours else state.shipment)
        return state if entry.code == state.code else ship(state, documents=False)
    known = before.code if before else state.started.code
    if entry.code == known:
        # The same code, so its verdicts stand. But no decision crosses a push.
        return carry_on(state) if state.gate else state
    return _changed_by_someone(replace(state, code=entry.code, shipment=None), unpushed=state.code != known)


def _changed_by_someone(state: State, *, unpushed: bool) -> State:
    """Their code becomes the run's code. Work that was built on the old is done again on the new."""
    workflow = state.workflow
    writer = workflow.writer or 0
    state = replace(state, held=frozenset(), adopted=frozenset())
    if unpushed:
        state = without_unpushed_rounds(state)
        if state.gate and state.gate.name in ("security", "escalation"):
            return carry_on(state)  # a push is no answer to these
    reason = "Someone changed the branch or its base. Their change stays as it is."
    if state.cursor <= writer:
        return enter(state, state.cursor, f"{state.reason} {reason}".strip(), state.feedback)
    if unpushed or "pushed" not in workflow.events:
        return enter(
            state, writer, f"{reason} Work that had not been pushed must be done again on top of it."
        )
    return enter(state, min(state.cursor, workflow.index(workflow.events["pushed"])), reason)


def _cancelled(state: State, entry: entries.Cancelled) -> State:
    if state.cancelled:
        return state
    gates = [index for index, stage in enumerate(state.workflow.stages) if stage.gate and not stage.when]
    if gates and state.cursor > gates[-1]:
        # Cancelling withdraws the last decision, so taking the run up again asks for it afresh.
        state = enter(state, gates[-1])
    return replace(state, cancelled=entry)


def _resumed(state: State, entry: entries.Resumed) -> State:
    if not state.cancelled:
        return state
    state = carry_on(noted(replace(state, cancelled=None, holdup=None), entry.by, entry.text))
    if state.gate and state.gate.name == "stopped":
        return decided(state, entries.Decision(at=entry.at, gate=state.gate.id, choice="retry", by=entry.by))
    return state
