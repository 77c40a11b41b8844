"""Where a run's code lives: a repository on GitHub, or a checkout on this machine."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from gatecrew.pipeline.entries import Code
from gatecrew.pipeline.value import Problem
from gatecrew.settings import repository
from gatecrew.store.ledgers import Ledgers
from gatecrew.workspace.mirror import Author, Mirror, Remote
from gatecrew.workspace.site import Workspace


@dataclass(frozen=True)
class Site:
    workspace: Workspace
    remote: Callable[[], Awaitable[Remote]]
    """Asked at each use, since a run can outlast a token."""
    default_branch: str
    public: bool
    author: Author
    has_ci: bool

    @property
    def mirror(self) -> Mirror:
        return self.workspace.mirror

    async def fetch(self, branch: str) -> str | None:
        return await self.mirror.fetch(await self.remote(), f"refs/heads/{branch}")

    async def tip(self, branch: str) -> str:
        if commit := await self.fetch(branch):
            return commit
        raise Problem(f"The branch {branch} has no commits, so there is nothing to build on. Push one first.")

    async def settings(self) -> repository.RepositorySettings:
        commit = await self.fetch(self.default_branch)
        return repository.parse(await self.mirror.read(commit, repository.PATH) if commit else None)

    async def heads(self, pattern: str) -> dict[str, str]:
        return await self.mirror.heads(await self.remote(), pattern)

    async def code_at(self, commit: str, base_branch: str, export: dict[str, str]) -> Code:
        """The code in a commit: its tree, less the files that are byte for byte the run's export."""
        tip = await self.tip(base_branch)
        tree = await self.mirror.without(commit, {path: text.encode() for path, text in export.items()})
        return Code(tree=tree, base=await self.mirror.merge_base(tip, commit) or tip, base_branch=base_branch)

    async def packed(self, tree: str, base: str) -> dict[str, bytes]:
        return {tree: await self.mirror.pack(tree, base)} if tree else {}

    async def restore(self, ledgers: Ledgers, run: str, commit: str, *trees: str) -> None:
        """A mirror is only a cache. What it lacks comes from the remote, or from the run's packs."""
        if not await self.mirror.has(commit) and not await self.mirror.fetch(await self.remote(), commit):
            raise Problem(f"The commit {commit[:7]} that this run builds on is gone. Start a new run.")
        for tree in filter(None, trees):
            if not await self.mirror.has(tree) and (pack := await ledgers.pack(run, tree)):
                await self.mirror.unpack(pack)
