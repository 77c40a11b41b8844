"""What every kind of stage is given."""

from dataclasses import dataclass

from gatecrew.evidence.bench import Bench
from gatecrew.pipeline.state import State
from gatecrew.pipeline.steps import Step
from gatecrew.workspace.mirror import Mirror
from gatecrew.workspace.site import Workspace


@dataclass(frozen=True)
class Job:
    state: State
    step: Step
    workspace: Workspace
    trusted: str
    """The default branch's commit: settings, commands and context come from there alone."""
    bench: Bench
    public: bool

    @property
    def mirror(self) -> Mirror:
        return self.workspace.mirror

    def title(self, name: str) -> str:
        return f"{name}, round {self.step.round}" if self.step.round and not self.step.stage.file else name
