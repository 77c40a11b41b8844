"""What has been shown of a piece of code, and the one verdict that follows."""

from dataclasses import dataclass
from typing import Literal

from gatecrew.pipeline.entries import Code
from gatecrew.pipeline.findings import LENSES, verdict_of
from gatecrew.pipeline.state import Done, State

EVIDENCE = "evidence"
CHECKS = (EVIDENCE, *LENSES)
_TESTS_HOLD = ("proven", "no_code_change", "needs_decision")

# `neutral` and `skipped` pass a required check, so they are not here. None is "in progress".
Conclusion = Literal["success", "failure", "action_required", "cancelled"] | None


@dataclass(frozen=True)
class Standing:
    """How one check stands for one piece of code."""

    conclusion: Conclusion
    outcome: str
    done: Done


@dataclass(frozen=True)
class Verdict:
    conclusion: Conclusion
    reason: str

    @property
    def green(self) -> bool:
        return self.conclusion == "success"


def standings(state: State, code: Code) -> dict[str, Standing]:
    """The latest word of each check that has looked at this code."""
    found: dict[str, Standing] = {}
    for done in state.history:
        if done.code != code:
            continue
        if done.stage.review:
            verdict = verdict_of(done.part, done.result.findings)
            passed = verdict in ("pass", "pass_with_notes")
            found[done.part] = Standing("success" if passed else "failure", verdict, done)
        elif done.stage.measure == "change":
            found[EVIDENCE] = _evidence(state, done)
    return found | {done.part: Standing("failure", "security_fail", done) for done in weaknesses(state, code)}


def weaknesses(state: State, code: Code) -> list[Done]:
    """A SECURITY FAIL stays with its tree. No later answer of a model's takes it back."""
    same = (done for done in state.history if done.code.tree == code.tree and done.result.findings)
    return [done for done in same if verdict_of(done.part, done.result.findings) == "security_fail"]


def _evidence(state: State, done: Done) -> Standing:
    outcome = done.result.flags[0]
    if outcome not in _TESTS_HOLD:
        return Standing("failure", outcome, done)
    if outcome == "needs_decision":
        if not _agreed(state, done):
            return Standing("action_required", outcome, done)
        outcome = "agreed"
    if "awaits_ci" not in done.result.flags:
        return Standing("success", outcome, done)
    for later in reversed(state.history):
        if later.stage.measure == "checks" and later.position > done.position and later.code == done.code:
            passed = later.result.flags[0] == "passed"
            return Standing("success", outcome, done) if passed else Standing("failure", "ci_failed", later)
    return Standing(None, "awaits_ci", done)


def _agreed(state: State, done: Done) -> bool:
    return any(
        decided.gate.kind.settles_evidence
        and decided.decision.choice == "approve"
        and decided.code == done.code
        and decided.gate.id >= done.position
        for decided in state.decisions
    )


def may_push(state: State, code: Code) -> bool:
    """A push runs the repository's CI with its secrets, so only scanned and reviewed code goes."""
    found = standings(state, code)
    return (
        all(check in found for check in CHECKS)
        and found[EVIDENCE].outcome not in ("failed", "error")
        and not any(standing.outcome == "security_fail" for standing in found.values())
    )


def verdict(state: State) -> Verdict:
    """The verdict on the branch's head. Every way out but the last is not green."""
    if state.cancelled:
        return Verdict("cancelled", state.cancelled.reason)
    if state.merged and state.stage:
        return Verdict("cancelled", "It was merged before the run had finished")
    if gate := state.holdup or state.gate:
        conclusion: Conclusion = "failure" if gate.name in ("stopped", "security") else "action_required"
        return Verdict(conclusion, f"Waiting for {gate.kind.waits_for}")
    if state.stage or state.shipment:
        return Verdict(None, "The crew is at work")
    code = state.head.code if state.head else state.started.code
    found = standings(state, code)
    if lacking := [check for check in CHECKS if check not in found or found[check].conclusion != "success"]:
        return Verdict("failure", f"Not passed for this code: {', '.join(lacking)}")
    after_code = state.workflow.stages[state.workflow.writer or 0 :]
    if any(stage.gate and not stage.when and not _passed(state, stage.gate, code) for stage in after_code):
        return Verdict("failure", "The code changed after its gate was decided")
    return Verdict("success", "Evidence, reviews and gates have passed")


def _passed(state: State, gate: str, code: Code) -> bool:
    return any(
        decided.gate.name == gate
        and decided.code == code
        and decided.decision.choice in decided.gate.kind.passes
        for decided in state.decisions
    )
