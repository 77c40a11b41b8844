"""One project's tests, run on any tree. Each run starts from clean files, so none can leave a trap."""

import asyncio
import hashlib
import json
import re
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from gatecrew.evidence import runners, services
from gatecrew.evidence.outcome import Outcome, Result, cut, how_stopped
from gatecrew.evidence.paths import is_code
from gatecrew.evidence.projects import Project, added_needs
from gatecrew.settings.repository import Timeouts
from gatecrew.workspace.sandbox import Ran
from gatecrew.workspace.site import Workspace
from gatecrew.workspace.worktree import SetUp, WorkTree

_FIRST_LIMIT = 1800
_BASELINES_KEPT = 200
_MOST_RUINED = 5000


class SetUpFailed(Exception):
    def __init__(self, ran: Ran) -> None:
        super().__init__(f"set-up {how_stopped(ran.stopped)}" if ran.stopped else "set-up failed")
        self.output = cut(ran.output, 4000)


class Suite:
    def __init__(self, workspace: Workspace, project: Project, trusted: str, timeouts: Timeouts) -> None:
        self.workspace, self.project, self.trusted, self.timeouts = workspace, project, trusted, timeouts
        self.env = runners.environment(project)
        self._held: WorkTree | None = None
        self._base, self._needs = "", dict[str, bytes]()

    @property
    def runs_side_by_side(self) -> bool:
        """Without a sandbox, runs would share ports."""
        return self.workspace.sandbox.isolated and self._held is None

    @asynccontextmanager
    async def in_one_place(self, base: str, changed: str) -> AsyncIterator["Suite"]:
        """The same suite with one work tree for all its runs. A changed set-up is cached only there."""
        needs = await added_needs(self.workspace.mirror, self.project, self.trusted, changed)
        async with self.workspace.tree(base) as worktree:
            suite = Suite(self.workspace, self.project, self.trusted, self.timeouts)
            suite._held, suite._base, suite._needs = worktree, base, needs
            yield suite

    def limit(self, baseline: Outcome) -> float:
        return self.timeouts.test or (60 + 10 * baseline.seconds if baseline.results else _FIRST_LIMIT)

    async def set_up(self, worktree: WorkTree) -> Ran:
        project = self.project
        if not project.commands.setup:
            return Ran(0, "", 0.0, "")
        return await worktree.set_up(self.recipe(project.commands.setup))

    def recipe(self, command: str) -> SetUp:
        project = self.project
        return SetUp(
            project.from_top(command), project.env, self.trusted, project.inputs, self.timeouts.setup
        )

    @asynccontextmanager
    async def ready(self, tree: str, set_up_as: str = "") -> AsyncIterator[WorkTree]:
        """A work tree that is set up, if need be by the manifests of another tree."""
        if self._needs and (set_up_as or tree) != self._base:
            set_up_as = await self.workspace.mirror.with_files(set_up_as or tree, self._needs)
        if self._held:
            await self._held.switch(set_up_as or tree)
        async with (
            nullcontext(self._held) if self._held else self.workspace.tree(set_up_as or tree) as worktree
        ):
            if not (ran := await self.set_up(worktree)).ok:
                raise SetUpFailed(ran)
            if set_up_as:
                await worktree.switch(tree)
            yield worktree

    async def run_in(
        self,
        worktree: WorkTree,
        limit: float,
        only: Sequence[str] = (),
        *,
        fail_fast: bool = False,
        terse: bool = False,
    ) -> Outcome:
        """`only` names test files. A runner that cannot pick files runs more than those.

        `terse` is for a run whose many failures nobody will read.
        """
        wishes = {"fail_fast": fail_fast, "terse": terse}
        attempt = await asyncio.to_thread(runners.Attempt, self.project, worktree, only, wishes)
        ran = await worktree.run(attempt.command(), timeout=limit, env=self.env, keep=runners.LARGEST_REPORT)
        return await asyncio.to_thread(attempt.outcome, ran)

    async def run(self, tree: str, limit: float, only: Sequence[str] = (), set_up_as: str = "") -> Outcome:
        async with self.ready(tree, set_up_as) as worktree:
            return await self.run_in(worktree, limit, only)

    async def command(self, worktree: WorkTree, command: str, *, with_services: bool = False) -> Ran:
        prefix = services.starting(self.project.services) if with_services else ""
        script = runners.in_project(self.project, f"{prefix}\n{command}")
        return await worktree.run(script, timeout=self.timeouts.scan, env=self.env, keep=8_000_000)

    async def is_blind(self, commit: str, baseline: Outcome) -> bool:
        """Whether a command that lists no tests would succeed even if all the code were nonsense."""
        if baseline.itemized:
            return False
        mirror = self.workspace.mirror
        code = [path for path in await mirror.files(commit, self.project.path) if is_code(path)]
        ruined = await mirror.with_files(commit, dict.fromkeys(code[:_MOST_RUINED], b")(\n"))
        return bool(code) and not (await self.run(ruined, self.limit(baseline), set_up_as=commit)).status

    async def baseline(self, commit: str, only: Sequence[str] = ()) -> Outcome:
        """Kept by tree, unless it is broken: its cause may lie in the machine, and be mended."""
        tree = await self.workspace.mirror.tree_of(commit)
        facts = [tree, only, repr(replace(self.project, toolchains=())), self.env, _engine_version()]
        file = self.workspace.folder / "baselines" / hashlib.sha256(json.dumps(facts).encode()).hexdigest()
        if kept := await asyncio.to_thread(_load, file):
            return kept
        outcome = await self.run(tree, self.timeouts.test or _FIRST_LIMIT, only)
        if not fault_of(outcome):
            await asyncio.to_thread(_store, file, outcome)
        return outcome


def fault_of(outcome: Outcome) -> str:
    """Why a run is no ground to compare others with, as the end of a sentence about the tests."""
    if outcome.stopped:
        return f"were stopped: they {how_stopped(outcome.stopped)}"
    if found := re.search(f"{services.NOT_READY} (.*)", outcome.output):
        return f"could not run, since the service {found[1]} did not start"
    if not outcome.itemized:
        return f"gave no results, and the command exited with {outcome.status}" if outcome.status else ""
    failed = [result for result in outcome.tests.values() if result.status == "failed"]
    passed = [result for result in outcome.tests.values() if result.status == "passed"]
    unloaded, files = sum(result.load for result in failed), len({result.file for result in passed} - {""})
    if not failed and not passed:
        return "did not run: the command found none, or skipped them all"
    if len(failed) > len(passed):
        return f"are mostly broken: {len(failed)} of {len(failed) + len(passed)} fail"
    if 0 < files < unloaded:
        return f"are mostly broken: {unloaded} of {unloaded + files} files cannot be loaded"
    return "" if outcome.finished else "ended before all of them had run"


@cache
def _engine_version() -> str:
    """Results that other probes or parsers gave may have other ids."""
    here = Path(__file__).parent
    files = [here / "runners.py", here / "outcome.py", *here.glob("probes/*.*"), *here.glob("reports/*.py")]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


def _load(file: Path) -> Outcome | None:
    try:
        kept = json.loads(file.read_bytes())
        file.touch()
    except (OSError, ValueError):
        return None
    results = [Result(*fields) for fields in kept.pop("results")]
    return Outcome({result.id: result for result in results}, **kept)


def _store(file: Path, outcome: Outcome) -> None:
    results = [list(vars(result).values()) for result in outcome.results.values()]
    kept = {"results": results, "status": outcome.status, "seconds": outcome.seconds}
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(uuid.uuid4().hex)
    draft.write_text(json.dumps(kept))
    draft.replace(file)
    with suppress(FileNotFoundError):  # another run is clearing up too
        for old in sorted(file.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-_BASELINES_KEPT]:
            old.unlink()
