"""One reusable folder: a box, and the private folders around it that its commands need."""

from collections.abc import Mapping
from pathlib import Path

from gatecrew.workspace import inner_git, snapshot
from gatecrew.workspace.box import TREE, Box, Plan
from gatecrew.workspace.disk import in_thread, remove, renew
from gatecrew.workspace.layers import Layer
from gatecrew.workspace.mirror import Mirror
from gatecrew.workspace.sandbox import Job, Sandbox


class Slot:
    """Its user does one thing at a time."""

    def __init__(self, folder: Path, mirror: Mirror, sandbox: Sandbox) -> None:
        """Blocks, while it clears what the last user left around the box."""
        self.folder, self.mirror, self.sandbox = folder, mirror, sandbox
        self.box = Box(folder)
        self.root, self.scratch, self.private = self.box.root / "tree", folder / "scratch", folder / "private"
        self.plan = Plan.of("", {}, None)
        self.head = ""  # the tree that the inner git calls HEAD
        self._planted = self._used = False
        renew(self.scratch, self.private)

    async def arrange(self, tree: str, layer: Layer | None, *, head: str, keep_git: bool = False) -> None:
        """Makes the box hold `tree` under `layer`, and nothing else."""
        entries = await self.mirror.entries(tree)
        if layer and layer is not self.plan.layer and layer.made_on != tree:
            # Build tools go by time, so a source that set-up did not see must be newer than what it built.
            built = await self.mirror.entries(layer.made_on)
            self.box.forget(TREE + path for path, entry in entries.items() if built.get(path) != entry)
        plan = await in_thread(Plan.of, tree, entries, layer)
        self._planted = self._planted and keep_git
        missing = await in_thread(self.box.restore, plan, keep_git=self._planted)
        await self.mirror.check_out(missing, self.root)
        await in_thread(self._settle, plan, missing)
        self.plan, self.head = plan, head

    def _settle(self, plan: Plan, written: Mapping[str, str]) -> None:
        self.box.note({TREE + path: entry for path, entry in written.items()})
        self.box.keep_notes_for(plan)
        renew(self.folder / "tmp")

    async def snapshot(self) -> str:
        return await snapshot.snapshot(self.mirror, self.box, self.plan)

    async def job(self, command: str, timeout: float, env: Mapping[str, str]) -> Job:
        shared = self.folder / "objects"
        if not self._planted:
            await inner_git.plant(self.mirror, self.head, self.root, shared, self.sandbox.inside(shared))
        self._planted = self._used = True
        home, tmp = self.box.root / "home", self.folder / "tmp"
        return Job(command, self.root, home, tmp, timeout, readable=(shared,), env=env)

    def close(self) -> None:
        """Frees the disk of what commands left. The next user checks everything again all the same."""
        if self._used:
            self.box.restore(Plan.of(self.plan.tree, self.plan.entries, None), keep_git=False)
        remove(self.scratch, self.private, self.folder / "tmp", self.folder / "door")
        self.box.save()
