"""Where a run stands. It is never stored: it is folded from the ledger."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gatecrew.pipeline.entries import Cancelled, Code, Decision, Document, Failure, Result, Started
from gatecrew.pipeline.gates import Gate
from gatecrew.pipeline.usage import Usage
from gatecrew.pipeline.workflows import Stage, Workflow


@dataclass(frozen=True)
class Done:
    """A step that gave a result."""

    position: int
    stage: Stage
    part: str
    round: int
    code: Code
    result: Result


@dataclass(frozen=True)
class Decided:
    position: int
    gate: Gate
    code: Code
    decision: Decision


@dataclass(frozen=True)
class Shipment:
    """What the branch is to show: this code, and so many of the documents."""

    id: int
    code: Code
    documents: int
    round: int = 0


@dataclass(frozen=True)
class Head:
    commit: str
    code: Code
    documents: int


@dataclass(frozen=True)
class State:
    started: Started
    code: Code
    position: int = 0
    """Of the latest entry."""

    cursor: int = 0
    """The index of the current stage; past the last one when the workflow is through."""
    attempt: int = 0
    """Part of each step's id. It changes whenever work starts afresh, which fences off late results."""
    reason: str = ""
    feedback: tuple[Done, ...] = ()
    ended: Mapping[str, Done | Failure] = field(default_factory=dict)
    draft: str = ""
    """A tree that the current stage left unfinished, or that waits for a person's agreement."""
    gate: Gate | None = None
    holdup: Gate | None = None
    """A delivery that failed. It stands in front of whatever the stages are doing."""
    cancelled: Cancelled | None = None
    merged: bool = False

    flags: frozenset[str] = frozenset()
    adopted: frozenset[str] = frozenset()
    """Stages whose work was found on the branch."""
    held: frozenset[str] = frozenset()
    round: int = 0
    sent_back: Mapping[str, int] = field(default_factory=dict)
    heeded: frozenset[str] = frozenset()
    """Advisory outcomes that have had their one round."""
    streaks: Mapping[str, int] = field(default_factory=dict)
    """For each category of blocking finding, the number of reviews in a row that had it."""
    history: tuple[Done, ...] = ()
    decisions: tuple[Decided, ...] = ()
    gates_shown: int = 0
    notes: tuple[tuple[str, str], ...] = ()
    spent: Usage = field(default_factory=Usage)
    spent_since_grant: Usage = field(default_factory=Usage)

    documents: tuple[Document, ...] = ()
    shipment: Shipment | None = None
    """Waiting to be pushed."""
    commits: Mapping[str, Shipment] = field(default_factory=dict)
    """The host's commits that may be on their way to the branch."""
    head: Head | None = None
    former_heads: tuple[str, ...] = ()
    pull: int = 0
    ready: bool = False

    @property
    def workflow(self) -> Workflow:
        return self.started.workflow

    @property
    def stage(self) -> Stage | None:
        stages = self.workflow.stages
        return stages[self.cursor] if self.cursor < len(stages) else None

    @property
    def over(self) -> bool:
        return self.merged or self.cancelled is not None

    @property
    def open_gate(self) -> Gate | None:
        return None if self.over else self.holdup or self.gate

    def latest(self, part: str) -> Done | None:
        return next((done for done in reversed(self.history) if done.part == part), None)
