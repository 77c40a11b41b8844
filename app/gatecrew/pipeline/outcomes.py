"""What follows when the steps of a stage have ended."""

from collections.abc import Sequence
from dataclasses import replace

from gatecrew.pipeline import export
from gatecrew.pipeline.entries import Failure, Result
from gatecrew.pipeline.findings import verdict_of
from gatecrew.pipeline.routing import go_back, go_on, ship, stop, without_unpushed_rounds
from gatecrew.pipeline.state import Done, State
from gatecrew.pipeline.steps import next_steps
from gatecrew.pipeline.verdicts import weaknesses
from gatecrew.pipeline.workflows import Stage

_PASSING = ("proven", "no_code_change", "needs_decision", "works", "undetected", "passed")
STREAK_NAMED, STREAK_STOPS = 2, 3


def step_ended(state: State, entry: Result | Failure) -> State:
    step = next((step for step in next_steps(state) if step.id == entry.step), None)
    if step is None:
        return state
    stage = step.stage
    if isinstance(entry, Failure):
        state = replace(state, ended={**state.ended, step.part: entry}, draft=entry.tree or state.draft)
    else:
        done = Done(state.position, stage, step.part, step.round, state.code, entry)
        state = replace(state, ended={**state.ended, step.part: done}, history=(*state.history, done))
        state = replace(_exported(state, done), round=step.round)
    return _settle(state, stage) if len(state.ended) == len(stage.parts) else state


def _exported(state: State, done: Done) -> State:
    if not done.result.document:
        return state
    index = len(state.documents) + 1
    text = f"# {done.result.title}\n\n{done.result.document}"
    document = export.document(state.started.name, index, done.part, done.stage.file, text)
    return replace(state, documents=(*state.documents, document))


def _settle(state: State, stage: Stage) -> State:
    results = tuple(end for end in state.ended.values() if isinstance(end, Done))
    if stage.review and weaknesses(state, state.code):
        return _withhold(state, stage)
    if failures := [end for end in state.ended.values() if isinstance(end, Failure)]:
        message = " ".join(dict.fromkeys(failure.message for failure in failures))
        if any(failure.over_budget for failure in failures):
            return stop(state, "budget", message, ("retry", "approve"))
        return stop(state, "stopped", message)
    if stage.review:
        return _reviewed(state, stage, results)
    if stage.measure:
        return _measured(state, stage, results[0])
    result = results[0].result
    if result.protected:
        state = replace(state, draft=result.tree)
        return stop(state, "paths", ", ".join(result.protected), ("approve", "reject"), stage.name)
    return accept_work(state, results[0])


def accept_work(state: State, done: Done) -> State:
    result = done.result
    if not result.tree:
        return go_on(state, result.flags)
    held = state.held | set(result.written) if done.stage.holds else state.held
    code = state.code.model_copy(update={"tree": result.tree})
    return go_on(replace(state, code=code, held=held), (*result.flags, "changed"))


def _measured(state: State, stage: Stage, done: Done) -> State:
    outcome, *remarks = flags = done.result.flags
    if outcome in _PASSING:
        state = replace(state, held=frozenset())
        # A remark on code that passes is advice. It gets one round, and never stops the run.
        advice = next((name for name in remarks if name in stage.back and name not in state.heeded), None)
        if advice is None:
            return go_on(state, flags)
        reason = f"The {stage.name} stage passed, but found the tests {advice}."
        return go_back(replace(state, heeded=state.heeded | {advice}), stage.back[advice], reason, (done,))
    if outcome not in stage.back:
        return stop(state, "stopped", done.result.headline)
    return _send_back(state, stage, outcome, done.result.headline, (done,))


def _reviewed(state: State, stage: Stage, results: Sequence[Done]) -> State:
    blocking = [finding for done in results for finding in done.result.findings if finding.blocks]
    streaks: dict[str, int] = {
        finding.category: state.streaks.get(finding.category, 0) + 1 for finding in blocking
    }
    state = replace(state, streaks=streaks)
    if not blocking:
        return go_on(state)
    lenses = [done.part for done in results if verdict_of(done.part, done.result.findings) == "needs_work"]
    reason = f"Needs work: {', '.join(sorted(lenses, key=stage.review.index))}."
    if returning := sorted(category for category, streak in streaks.items() if streak >= STREAK_NAMED):
        reason += f" Findings of this kind came back: {', '.join(returning)}."
    if "needs_work" not in stage.back:
        return stop(ship(state, documents=False), "stopped", reason)
    if max(streaks.values()) >= STREAK_STOPS:
        reason += " After three rounds of the same finding, the spec is more likely at fault than the code."
        return _escalate(state, reason, stage.back["needs_work"])
    return _send_back(state, stage, "needs_work", reason, tuple(results))


def _send_back(state: State, stage: Stage, outcome: str, reason: str, feedback: tuple[Done, ...]) -> State:
    times = state.sent_back.get(stage.name, 0) + 1
    state = replace(state, sent_back={**state.sent_back, stage.name: times})
    if times >= stage.max:
        reason = f"The {stage.name} stage has not passed in {times} tries, which is its limit. {reason}"
        return _escalate(state, reason, stage.back[outcome])
    return go_back(state, stage.back[outcome], reason, feedback)


def _escalate(state: State, reason: str, back: str) -> State:
    return stop(ship(state, documents=False), "escalation", reason, back=back)


def _withhold(state: State, stage: Stage) -> State:
    if state.shipment and state.shipment.code == state.code:
        state = replace(state, shipment=None)
    state = without_unpushed_rounds(state)
    found = {done.part: done for done in weaknesses(state, state.code)}
    state = replace(state, ended={**state.ended, **found})
    reason = "A review found a security weakness."
    return stop(state, "security", reason, back=stage.back.get("needs_work", stage.name))
