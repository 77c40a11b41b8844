"""A review stage: an agent stage whose result is findings, from which the host computes the verdict."""

from collections.abc import Mapping
from typing import Any

import structlog
from pydantic import BaseModel

from gatecrew.agents.assignment import Assignment
from gatecrew.agents.wording import phrase
from gatecrew.pipeline.entries import Result
from gatecrew.pipeline.evidence import Mark
from gatecrew.pipeline.findings import SECURITY, Finding, is_weakness, verdict_of
from gatecrew.render.markdown import fill
from gatecrew.render.words import OUTCOMES, counted
from gatecrew.stages.job import Job

TASK = "review"
_SEVERITIES = ("blocker", "minor", "nit")
log = structlog.get_logger()


def role_of(lens: str) -> str:
    return f"{lens}-reviewer"


async def check(job: Job, result: BaseModel) -> str:
    """A finding must quote code that is there, before or after the change."""
    quoting = [
        finding for finding in _findings(result.model_dump()) if finding.path and finding.quote.strip()
    ]
    paths = sorted({finding.path for finding in quoting})
    code = job.state.code
    versions = [await job.mirror.read_many(tree, paths) for tree in (code.tree, code.base)] if paths else []
    for finding in quoting:
        texts = (_squeezed(files.get(finding.path, b"").decode(errors="replace")) for files in versions)
        if not any(_squeezed(finding.quote) in text for text in texts):
            return phrase("stage.misquoted", title=repr(finding.title), path=finding.path)
    return ""


def accept(job: Job, assignment: Assignment, said: Mapping[str, Any]) -> Result:
    lens = job.step.part
    findings = sorted(_findings(said), key=lambda finding: _SEVERITIES.index(finding.severity))
    verdict = verdict_of(lens, findings)
    withheld = [finding for finding in findings if job.public and is_weakness(lens, finding)]
    shown = [finding for finding in findings if finding not in withheld]
    for finding in withheld:
        log.warning("security finding, kept off GitHub", **finding.model_dump(exclude={"quote"}))
    if verdict == "security_fail":
        shown = [finding.model_copy(update={"quote": "", "fix": ""}) for finding in shown]
    document = fill(
        "ledger/review.md",
        verdict=OUTCOMES[verdict],
        headline="" if withheld or (job.public and lens == SECURITY) else said["headline"],
        findings=shown,
        withheld=counted(len(withheld), "security finding") if withheld else "",
        unread=assignment.briefing.unread,
    )
    return Result(
        step=job.step.id,
        title=job.title(f"{lens.capitalize()} review"),
        headline=OUTCOMES[verdict] + (f": {counted(len(findings), 'finding')}" if findings else ""),
        document=document,
        marks=tuple(_mark(finding) for finding in shown if finding.path and finding.line),
        findings=tuple(findings),
    )


def _findings(said: Mapping[str, Any]) -> list[Finding]:
    return [Finding(**finding) for finding in said["findings"]]


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _mark(finding: Finding) -> Mark:
    return Mark(
        path=finding.path,
        line=finding.line,
        level="failure" if finding.blocks else "warning" if finding.severity == "minor" else "notice",
        title=finding.title,
        message=f"{finding.failure}\n\n{finding.fix}".strip(),
    )
