"""What the host measured about a change."""

from typing import Literal

from gatecrew.pipeline.value import Value

# Where several apply, the latest wins.
EvidenceVerdict = Literal["proven", "no_code_change", "unproven", "needs_decision", "failed", "error"]


class Mark(Value):
    """A remark on one line, shown as an annotation."""

    path: str
    line: int
    level: Literal["notice", "warning", "failure"]
    title: str
    message: str


class Expectation(Value):
    """An old test that the change rewrote, removed or no longer runs."""

    test: str
    how: str
    before: str = ""
    after: str = ""


class Evidence(Value):
    verdict: EvidenceVerdict
    headline: str
    """One plain sentence: what was proved, or why not."""
    fail_to_pass: tuple[str, ...] = ()
    newly_failing: tuple[str, ...] = ()
    already_failing: tuple[str, ...] = ()
    changed_expectations: tuple[Expectation, ...] = ()
    marks: tuple[Mark, ...] = ()
