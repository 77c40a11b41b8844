"""With `evidence: ci`, waits for the repository's own checks on the pushed round."""

from datetime import UTC, datetime

from gatecrew.github.errors import is_passing
from gatecrew.github.models import CheckRun
from gatecrew.github.place import Place
from gatecrew.pipeline.entries import Failure, Result
from gatecrew.pipeline.state import State
from gatecrew.pipeline.steps import Step, next_steps
from gatecrew.pipeline.value import Problem
from gatecrew.render.markdown import fill
from gatecrew.runner.crew import end_step
from gatecrew.store.ledgers import Ledgers
from gatecrew.store.runs import Run

_POLL_SECONDS = 30


async def watch_ci(run: Run, place: Place, ledgers: Ledgers) -> float | None:
    """Ends the step if the checks have ended or are overdue. If not, gives the seconds to wait."""
    state = await ledgers.state(run.id)
    step = next((step for step in next_steps(state) if step.watches), None)
    if step is None or state.shipment:
        return None
    began = (await ledgers.entries(run.id, after=state.attempt - 1))[0].at
    try:
        ending: Result | Failure | float = await _look(place, state, step, began)
    except Problem as problem:
        if is_passing(problem):
            raise
        ending = Failure(step=step.id, message=str(problem))
    if isinstance(ending, Result | Failure):
        await end_step(ledgers, run.id, ending)
        return None
    return min(ending, _POLL_SECONDS)


async def _look(place: Place, state: State, step: Step, began: datetime) -> Result | float:
    """The result, or the seconds that are left."""
    measured = [
        done.result.evidence for done in state.history if done.result.evidence and done.code == state.code
    ]
    if not (measured and state.head and state.head.code == state.code):
        raise Problem("CI cannot run on code that has not been measured, reviewed and pushed.")
    names = measured[-1].awaits_ci
    latest = {check.name: check for check in await place.api.check_runs(state.head.commit, ours=False)}
    ended = [latest[name] for name in names if name in latest and latest[name].conclusion]
    if failed := [check for check in ended if check.conclusion in ("failure", "timed_out")]:
        return _result(step, "failed", f"CI failed: {', '.join(check.name for check in failed)}.", *failed)
    if unclear := [
        f"{check.name} ended as {check.conclusion}" for check in ended if check.conclusion != "success"
    ]:
        return _result(
            step, "error", f"In CI, {', '.join(unclear)}, which is not a pass. Run it again first."
        )
    if len(ended) == len(names):
        return _result(step, "passed", f"CI passed: {', '.join(names)}.")
    left = (await place.site.settings()).evidence.wait - (datetime.now(UTC) - began).total_seconds()
    missing = ", ".join(name for name in names if latest.get(name) not in ended)
    return (
        left if left > 0 else _result(step, "error", f"CI did not finish within `evidence.wait`: {missing}.")
    )


def _result(step: Step, outcome: str, headline: str, *failed: CheckRun) -> Result:
    detail = fill("ledger/ci.md", headline=headline, failed=failed)
    return Result(
        step=step.id, title=f"CI, round {step.round}", headline=headline, detail=detail, flags=(outcome,)
    )
