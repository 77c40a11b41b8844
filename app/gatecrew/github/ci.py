"""With `evidence: ci`, waits for the repository's own checks on the pushed round."""

from datetime import UTC, datetime

from gatecrew.github.place import Place
from gatecrew.pipeline.entries import Failure, Result
from gatecrew.pipeline.steps import next_steps
from gatecrew.pipeline.value import Problem
from gatecrew.render.markdown import fill
from gatecrew.runner.crew import end_step
from gatecrew.store.ledgers import Ledgers
from gatecrew.store.runs import Run

_POLL_SECONDS = 30


async def watch_ci(run: Run, place: Place, ledgers: Ledgers) -> float | None:
    """Ends the step if the checks have ended or are overdue. Otherwise, gives the seconds until the next look."""
    state = await ledgers.state(run.id)
    step = next((step for step in next_steps(state) if step.watches), None)
    if step is None or state.shipment:
        return None
    measured = [
        done.result.evidence for done in state.history if done.result.evidence and done.code == state.code
    ]
    if not (measured and state.head and state.head.code == state.code):
        await end_step(
            ledgers, run.id, Failure(step=step.id, message="CI cannot run on code that is not pushed.")
        )
        return None
    names = measured[-1].awaits_ci
    latest = {check.name: check for check in await place.api.check_runs(state.head.commit, ours=False)}
    ended = {name: latest[name].conclusion for name in names if name in latest and latest[name].conclusion}
    failed = [latest[name] for name, conclusion in ended.items() if conclusion in ("failure", "timed_out")]

    if failed:
        outcome, headline = "failed", f"CI failed: {', '.join(check.name for check in failed)}."
    elif unclear := [f"{name} ended as {how}" for name, how in ended.items() if how != "success"]:
        outcome, headline = "error", f"In CI, {', '.join(unclear)}, which is not a pass. Run it again first."
    elif len(ended) == len(names):
        outcome, headline = "passed", f"CI passed: {', '.join(names)}."
    else:
        try:
            settings = await place.site.settings()
        except Problem as problem:
            await end_step(ledgers, run.id, Failure(step=step.id, message=str(problem)))
            return None
        began = (await ledgers.entries(run.id, after=state.attempt - 1))[0].at
        left = settings.evidence.wait - (datetime.now(UTC) - began).total_seconds()
        if left > 0:
            return min(left, _POLL_SECONDS)
        missing = ", ".join(name for name in names if name not in ended)
        outcome, headline = (
            "error",
            f"CI did not finish within the time that `evidence.wait` allows: {missing}.",
        )
    detail = fill("ledger/ci.md", headline=headline, failed=failed)
    result = Result(
        step=step.id, title=f"CI, round {step.round}", headline=headline, detail=detail, flags=(outcome,)
    )
    await end_step(ledgers, run.id, result)
    return None
