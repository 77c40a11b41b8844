"""All that should be running for a run, each with its reason."""

from dataclasses import dataclass

from gatecrew.pipeline.state import State
from gatecrew.pipeline.workflows import Stage


@dataclass(frozen=True)
class Step:
    id: str
    stage: Stage
    part: str
    round: int
    reason: str

    @property
    def watches(self) -> bool:
        """It waits for the repository's own CI, so it needs no worker."""
        return self.stage.measure == "checks"


def next_steps(state: State) -> tuple[Step, ...]:
    stage = state.stage
    if stage is None or state.over or state.open_gate:
        return ()
    round_ = state.round + (state.cursor == state.workflow.writer)
    reason = state.reason or f"It is next in the {state.workflow.name} workflow."
    return tuple(
        Step(f"{part}@{state.attempt}", stage, part, round_, reason)
        for part in stage.parts
        if part not in state.ended
    )
