"""A measure stage: the host runs the repository's tests itself."""

from collections.abc import Mapping

from gatecrew.evidence.engine import measure
from gatecrew.pipeline.entries import Result
from gatecrew.pipeline.evidence import Evidence
from gatecrew.pipeline.state import State
from gatecrew.pipeline.steps import Step
from gatecrew.render.evidence import report
from gatecrew.render.markdown import fill
from gatecrew.stages.job import Job

WEAK_BELOW = 60


async def measured(job: Job) -> Result:
    return await (_suite(job) if job.step.stage.measure == "suite" else _change(job))


def proposed_commands(state: State, step: Step) -> Mapping[str, str] | None:
    """What the agent just before this stage has worked out. Until confirmed, nothing else runs them."""
    before = state.workflow.stages[state.cursor - 1]
    done = state.latest(before.name) if step.stage.measure == "suite" and before.blind else None
    return done.result.texts if done else None


async def _suite(job: Job) -> Result:
    """Whether the default branch's tests run at all, before anything is spent on code."""
    settings, proposed = job.bench.settings, proposed_commands(job.state, job.step)
    if fault := await job.bench.confirm():
        # Commands that people wrote down are theirs to mend.
        outcome = "error" if proposed or settings.commands.test or settings.projects else "undetected"
        return Result(
            step=job.step.id,
            title="Baseline",
            headline=fault.partition("\n")[0],
            detail=fill(
                "ledger/baseline.md", output=fault.partition("\n")[2].strip(), commands=job.bench.commands
            ),
            flags=(outcome,),
        )
    headline = "The default branch's tests run."
    return Result(
        step=job.step.id, title="Baseline", headline=headline, flags=("works",), texts=proposed or {}
    )


async def _change(job: Job) -> Result:
    state = job.state
    # A stage that changed nothing leaves the measurement before it standing.
    earlier = [done for done in state.history if done.result.evidence][-1:]
    repeated = (
        bool(earlier) and earlier[0].code == state.code and f"{earlier[0].stage.name}.gaps" in state.flags
    )
    refactoring = any(flag.endswith(".refactoring") for flag in state.flags)
    evidence = (earlier[0].result.evidence if repeated else None) or await measure(
        job.bench, state.code.base, state.code.tree, refactoring=refactoring
    )
    return Result(
        step=job.step.id,
        title=job.title("Evidence"),
        headline=evidence.headline,
        document="" if repeated else report(evidence),
        detail=report(evidence) if repeated else "",
        marks=evidence.marks,
        flags=(evidence.verdict, *_remarks(evidence)),
        evidence=evidence,
    )


def _remarks(evidence: Evidence) -> list[str]:
    score = evidence.strength.score
    remarks = {
        "gaps": bool(evidence.surviving_mutants or evidence.uncovered),
        "weak": score is not None and score < WEAK_BELOW,
        "awaits_ci": bool(evidence.awaits_ci),
    }
    return [name for name, holds in remarks.items() if holds]
