"""An agent stage: `prepare` gives an assignment, a player does it, and `accept` gives the entry."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from gatecrew.agents import catalog
from gatecrew.agents.assignment import Assignment
from gatecrew.agents.wording import phrase
from gatecrew.evidence import secrets
from gatecrew.evidence.engine import try_tests
from gatecrew.pipeline.entries import Result
from gatecrew.render.markdown import fill
from gatecrew.stages import review
from gatecrew.stages.briefing import briefing
from gatecrew.stages.job import Job
from gatecrew.stages.permissions import Permissions, Ruling
from gatecrew.workspace.worktree import WorkTree


@dataclass(frozen=True)
class Work:
    """An agent's changes, held to its permissions."""

    tree: str
    """Empty if nothing that it may write has changed."""
    paths: Mapping[Ruling, tuple[str, ...]]


@asynccontextmanager
async def prepare(job: Job) -> AsyncIterator[Assignment]:
    stage = job.step.stage
    permissions = await _permissions(job)
    tree = job.trusted if stage.blind else job.state.code.tree
    if job.state.draft:
        tree = await _draft(job, permissions)
    told = await briefing(job, tree, await job.mirror.files(tree), str(permissions))
    async with job.workspace.tree(tree) as worktree:
        yield Assignment(
            role=catalog.role(stage.agent or review.role_of(job.step.part)),
            task=catalog.task(stage.task or review.TASK),
            briefing=told,
            tree=worktree,
            refusal=permissions.refusal,
            set_up=partial(job.bench.set_up, worktree),
            env=job.bench.env,
            check=partial(review.check, job) if stage.review else partial(_check, job, worktree),
        )


async def accept(job: Job, assignment: Assignment, result: BaseModel) -> Result:
    work = await work_in(job, assignment.tree)
    said = await _without_secrets(job, work, result.model_dump())
    if job.step.stage.review:
        return review.accept(job, assignment, said)
    task, protected = assignment.task, work.paths.get("protected", ())
    lists = {name: tuple(said[name]) for name in task.lists}
    texts = {name: said[name] for name in task.texts}
    if protected:
        diff = await job.mirror.diff(job.state.code.tree, work.tree, protected)
        texts["protected"] = await _without_secrets(job, work, diff)
    document = fill("ledger/report.md", said=said, lists=lists, dropped=work.paths.get("refused", ()))
    return Result(
        step=job.step.id,
        title=job.title(task.title),
        headline=said["headline"],
        document="" if job.step.stage.blind else document,
        flags=tuple(flag for flag in task.flags if said[flag]),
        lists=lists,
        texts=texts,
        tree=work.tree,
        written=_legible(work.paths.get("allowed", ())) if job.step.stage.holds else (),
        protected=_legible(protected),
    )


def _legible(paths: tuple[str, ...]) -> tuple[str, ...]:
    """A file's name need not be UTF-8, but a ledger is."""
    return tuple(path.encode(errors="replace").decode() for path in paths)


async def work_in(job: Job, worktree: WorkTree) -> Work:
    if not job.step.stage.writes:
        return Work("", {})
    before, after = job.state.code.tree, await worktree.snapshot()
    permissions = await _permissions(job)
    paths: dict[Ruling, list[str]] = {}
    for change in await job.mirror.changes(before, after):
        paths.setdefault(permissions.ruling(change.path), []).append(change.path)
    if "refused" in paths:
        after = await job.mirror.overlay(after, before, paths["refused"])
    return Work("" if after == before else after, {ruling: tuple(found) for ruling, found in paths.items()})


async def _permissions(job: Job) -> Permissions:
    writes = job.step.stage.writes
    existing = frozenset(await job.mirror.files(job.state.code.tree) if writes else ())
    return Permissions.of(writes, job.bench.settings, existing, job.state.held)


async def _draft(job: Job, permissions: Permissions) -> str:
    """Earlier work, less any protected file, which nobody has agreed to."""
    code, draft = job.state.code.tree, job.state.draft
    changes = await job.mirror.changes(code, draft)
    closed = [change.path for change in changes if permissions.ruling(change.path) != "allowed"]
    return await job.mirror.overlay(draft, code, closed)


async def _check(job: Job, worktree: WorkTree, result: BaseModel) -> str:
    code = job.state.code
    tree = (await work_in(job, worktree)).tree
    if job.step.stage.holds and tree:
        return await _unfit_to_hold(job, tree)
    owner = job.state.cursor == job.state.workflow.writer
    if owner and (tree or code.tree) == await job.mirror.tree_of(code.base):
        return phrase("stage.unchanged")
    return ""


async def _unfit_to_hold(job: Job, tree: str) -> str:
    """Nobody else may mend these tests, so each must load, and then plainly pass or fail."""
    trial = await try_tests(job.bench, job.state.code.tree, tree)
    if trial.problem:
        return "\n\n".join([trial.problem, *(failure.output for failure in trial.failures[:2])])
    return phrase("stage.flaky", tests=", ".join(trial.flaky)) if trial.flaky else ""


async def _without_secrets(job: Job, work: Work, said: Any) -> Any:
    """An agent may quote a secret that it wrote, or one that it was sent back to remove."""
    trees = {job.state.code.tree, work.tree} - {""}
    known = [
        secret.value for tree in trees for secret in await secrets.find(job.mirror, job.state.code.base, tree)
    ]

    def clean(value: Any) -> Any:
        match value:
            case str():
                # No longer than it was, so that it still fits its field.
                return secrets.redact(value, [*known, *secrets.in_text(value)])[: len(value)]
            case dict():
                return {key: clean(inner) for key, inner in value.items()}
            case list():
                return [clean(inner) for inner in value]
        return value

    return clean(said)
