"""Gathers what an agent is told."""

from collections.abc import Sequence
from dataclasses import replace

from gatecrew.agents.briefing import Briefing
from gatecrew.agents.wording import phrase
from gatecrew.pipeline import export
from gatecrew.pipeline.findings import is_weakness
from gatecrew.pipeline.intents import Task
from gatecrew.pipeline.state import Done, State
from gatecrew.pipeline.verdicts import EVIDENCE, standings
from gatecrew.render.markdown import fill
from gatecrew.stages.job import Job
from gatecrew.workspace.mirror import FileChange

CONTEXT = ("AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md", "docs/roadmap.md")
CONTEXT_FOLDERS = (".github/shared", "docs/icp")
FILE_BYTES = 250_000
DIFF_FILE_BYTES = 2_000_000


async def briefing(job: Job, tree: str, paths: Sequence[str], writes: str) -> Briefing:
    state = job.state
    common = Briefing(
        task=Task(title="", body=""),
        context=await _context(job),
        paths=[path for path in paths if not path.startswith(f"{export.FOLDER}/")],
        commands=job.bench.commands,
        feedback=_feedback(job),
        writes=writes,
    )
    if job.step.stage.blind:
        return common
    diff, unread = await _change(job, tree)
    evidence = standings(state, state.code).get(EVIDENCE)
    named = dict.fromkeys(
        path for done in reversed(state.history) for path in done.result.lists.get("files", ())
    )
    return replace(
        common,
        task=state.started.task,
        # Once there is a diff, that is what an agent reads first.
        files={} if diff else await _texts(job, tree, sorted(named.keys() & paths, key=list(named).index)),
        documents=_documents(state),
        notes=state.notes,
        diff=diff,
        unread=unread,
        evidence=evidence.done.result.report if evidence and evidence.done not in state.feedback else "",
        round=job.step.round,
    )


async def _change(job: Job, tree: str) -> tuple[str, list[str]]:
    """The diff from the base, and the changed files that it leaves out."""
    base = job.state.code.base
    changes = await job.mirror.changes(base, tree)
    unread = {change.path: reason for change in changes if (reason := _unreadable(change))}
    if len(unread) == len(changes):
        diff = ""
    else:
        readable = [change.path for change in changes if change.path not in unread]
        diff = await job.mirror.diff(base, tree, readable if unread else None, context=8)
    return diff, [f"{path} ({reason})" for path, reason in unread.items()]


def _unreadable(change: FileChange) -> str:
    if change.binary:
        return f"binary, {change.status}"
    if change.size > DIFF_FILE_BYTES:
        return f"{change.size / 1e6:.0f} MB, {change.status}"
    return ""


async def _context(job: Job) -> dict[str, str]:
    shared = [path for folder in CONTEXT_FOLDERS for path in await job.mirror.files(job.trusted, folder)]
    return await _texts(job, job.trusted, [*CONTEXT, *[path for path in shared if path.endswith(".md")][:30]])


async def _texts(job: Job, tree: str, paths: Sequence[str]) -> dict[str, str]:
    found = await job.mirror.read_many(tree, paths, limit=FILE_BYTES)
    return {
        path: found[path].decode("utf-8-sig", "replace")
        for path in paths
        if b"\0" not in found.get(path, b"\0")
    }


def _documents(state: State) -> list[tuple[str, str]]:
    """The latest of what each agent wrote. It is the export's text, so it holds nothing that is withheld."""
    authors = {stage.name for stage in state.workflow.stages if stage.agent}
    latest = {document.part: document for document in state.documents if document.part in authors}
    return [(export.title(document), export.body(document)) for document in latest.values()]


def _feedback(job: Job) -> list[str]:
    state = job.state
    # An agent that sees nothing of the issue still needs to know what the host found before it.
    told = state.feedback or (
        state.history[-1:] if job.step.stage.blind and state.history[-1].stage.measure else ()
    )
    reasons = [state.reason, *(_told(done, job.public) for done in told)]
    if job.state.draft:
        reasons.append(phrase("stage.draft"))
    return [reason for reason in reasons if reason]


def _told(done: Done, public: bool) -> str:
    if not done.stage.review:
        return done.result.document or f"{done.result.headline}\n\n{done.result.detail}"
    # What an agent is told can turn up in its report, so it hears of no weakness that may stay unfixed.
    findings = [
        finding
        for finding in done.result.findings
        if finding.blocks or not (public and is_weakness(done.part, finding))
    ]
    return fill("ledger/feedback.md", title=done.result.title, findings=findings) if findings else ""
