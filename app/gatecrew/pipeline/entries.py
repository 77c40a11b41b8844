"""Everything that can move a run. A ledger is a list of these, and is only ever added to."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field

from gatecrew.pipeline.evidence import Evidence, Mark
from gatecrew.pipeline.findings import Finding
from gatecrew.pipeline.gates import Choice
from gatecrew.pipeline.intents import Task
from gatecrew.pipeline.usage import Usage
from gatecrew.pipeline.value import Value
from gatecrew.pipeline.workflows import Workflow


class Code(Value):
    """What a verdict is about. A commit will not do, since committing a review moves the head."""

    tree: str
    """Without the run's export."""
    base: str
    """The commit of the base branch that it grew from."""
    base_branch: str


class Document(Value):
    """One file of the export."""

    path: str
    part: str
    text: str


class Adoption(Value):
    """What was found on a branch whose ledger is lost."""

    commit: str
    documents: tuple[Document, ...]
    has_code: bool


class Timed(Value):
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Started(Timed):
    kind: Literal["started"] = "started"
    task: Task
    workflow: Workflow
    by: str
    number: int = 0
    """The issue, if there is one."""
    name: str
    """Such as `42-slug`: it names the branch and the export's folder."""
    code: Code
    flags: tuple[str, ...] = ()
    adopted: Adoption | None = None
    note: str = ""


class Result(Timed):
    kind: Literal["result"] = "result"
    step: str
    title: str
    headline: str
    document: str = ""
    """Markdown that is fit to publish. It is stored, so that no later version renders it otherwise."""
    detail: str = ""
    """The same, for a result that is not worth a file of the export."""
    marks: tuple[Mark, ...] = ()
    flags: tuple[str, ...] = ()
    """What is true of it. For a measurement, the first is its outcome."""
    lists: Mapping[str, tuple[str, ...]] = {}
    texts: Mapping[str, str] = {}

    tree: str = ""
    """The code as an agent left it, if it changed."""
    written: tuple[str, ...] = ()
    """The files to hold, if its stage holds them."""
    protected: tuple[str, ...] = ()
    """The changed files that a person must agree to."""
    findings: tuple[Finding, ...] = ()
    evidence: Evidence | None = None

    @property
    def report(self) -> str:
        return self.document or self.detail


class Failure(Timed):
    kind: Literal["failure"] = "failure"
    step: str = ""
    """Empty if it is the run's delivery that failed."""
    message: str
    over_budget: bool = False
    tree: str = ""
    """Unfinished work, to go on from."""


class Spend(Timed):
    kind: Literal["spend"] = "spend"
    step: str
    usage: Usage


class Shown(Timed):
    """A gate's comment is up, so the gate can be answered."""

    kind: Literal["shown"] = "shown"
    gate: int
    comment: int
    created_at: datetime


class Decision(Timed):
    kind: Literal["decision"] = "decision"
    gate: int
    choice: Choice
    by: str
    text: str = ""


class Flagged(Timed):
    """A label that arrived after the run had started."""

    kind: Literal["flagged"] = "flagged"
    flag: str


class Committed(Timed):
    """The host is about to push this commit. After a crash, this is how it knows its own."""

    kind: Literal["committed"] = "committed"
    commit: str
    shipment: int


class Pushed(Timed):
    """The branch now stands at this commit, or its pull request has another base."""

    kind: Literal["pushed"] = "pushed"
    commit: str
    code: Code


class Opened(Timed):
    kind: Literal["opened"] = "opened"
    pull: int


class Cancelled(Timed):
    kind: Literal["cancelled"] = "cancelled"
    reason: str
    asked_at: datetime | None = None
    """By GitHub's clock, so that a late delivery of something older can be told apart."""


class Resumed(Timed):
    kind: Literal["resumed"] = "resumed"
    by: str
    text: str = ""


class Merged(Timed):
    kind: Literal["merged"] = "merged"


Entry = Annotated[
    Started
    | Result
    | Failure
    | Spend
    | Shown
    | Decision
    | Flagged
    | Committed
    | Pushed
    | Opened
    | Cancelled
    | Resumed
    | Merged,
    Field(discriminator="kind"),
]
