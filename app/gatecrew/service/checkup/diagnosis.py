"""One finding about an installation."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal

from gatecrew.pipeline.value import Problem


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    """Unless all is well, it ends with the fix."""


async def guarded(subject: str, found: AsyncIterator[Diagnosis]) -> AsyncIterator[Diagnosis]:
    """What stops one examination is its finding, and the others go on."""
    try:
        async for diagnosis in found:
            yield diagnosis
    except Problem as problem:
        yield Diagnosis(subject, "failed", " ".join(str(problem).splitlines()))
