"""What a reviewer finds, and the verdict that follows from it."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from gatecrew.pipeline.value import Value

# A closed list, so that the host can tell when a kind of finding comes back.
Category = Literal[
    "correctness",
    "error-handling",
    "concurrency",
    "compatibility",
    "tests",
    "maintainability",
    "documentation",
    "injection",
    "access-control",
    "data-exposure",
    "dependencies",
    "unsafe-input",
    "efficiency",
    "resources",
    "missing-requirement",
    "scope",
]
WEAKNESSES: frozenset[Category] = frozenset({"injection", "access-control", "data-exposure", "unsafe-input"})
SECURITY = "security"
LENSES = ("code", SECURITY, "performance", "fidelity")

Verdict = Literal["pass", "pass_with_notes", "needs_work", "security_fail"]


class Claim(Value):
    category: Category
    severity: Literal["blocker", "minor", "nit"] = Field(
        description="blocker: a careful maintainer would not merge this. minor: worth fixing. nit: taste."
    )
    title: str = Field(min_length=1, max_length=120, description="The fault, in one line.")
    path: str = Field(
        default="", max_length=500, description="The file; empty if something is missing altogether."
    )
    line: int = Field(default=0, ge=0, description="The line in the new code; 0 if there is none.")
    quote: str = Field(default="", max_length=1000, description="The code at fault, copied exactly.")
    failure: str = Field(min_length=1, max_length=2000, description="What goes wrong, and for which input.")
    fix: str = Field(max_length=2000, description="What to change.")

    @property
    def blocks(self) -> bool:
        return self.severity == "blocker"


class Finding(Claim):
    pass


def is_weakness(lens: str, finding: Finding) -> bool:
    return lens == SECURITY or finding.category in WEAKNESSES


def verdict_of(lens: str, findings: Sequence[Finding]) -> Verdict:
    blocking = [finding for finding in findings if finding.blocks]
    if any(is_weakness(lens, finding) for finding in blocking):
        return "security_fail"
    if blocking:
        return "needs_work"
    return "pass_with_notes" if findings else "pass"
