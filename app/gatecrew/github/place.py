"""One repository on GitHub, as the runner's site, and what has happened there to a run."""

from dataclasses import dataclass
from pathlib import Path

from gatecrew.github.api import RepositoryApi
from gatecrew.github.client import GitHubApp
from gatecrew.github.errors import Gone
from gatecrew.pipeline.entries import Cancelled, Merged
from gatecrew.pipeline.intents import Repository
from gatecrew.pipeline.state import State
from gatecrew.runner.branch import observe
from gatecrew.runner.site import Site
from gatecrew.store.ledgers import Ledgers
from gatecrew.store.runs import Run
from gatecrew.workspace.mirror import Author, Remote
from gatecrew.workspace.sandbox import Sandbox
from gatecrew.workspace.site import Workspace


@dataclass(frozen=True)
class Place:
    api: RepositoryApi
    site: Site
    url: str
    login: str
    """The App's own."""

    async def catch_up(self, run: Run, ledgers: Ledgers) -> None:
        """Deliveries come late and out of order, so this reads how things stand now."""
        state = await ledgers.state(run.id)
        pull = await self.api.pull(state.pull) if state.pull else None
        if pull and pull.merged:
            await ledgers.update(run.id, lambda now: None if now.merged else Merged())
        elif pull and pull.state != "open":
            await cancel(run, ledgers, Cancelled(reason="Its pull request was closed"))
        else:
            # An issue that is closed by hand just before the merge takes nothing back.
            if state.stage and not await self.issue_is_open(state):
                await cancel(run, ledgers, Cancelled(reason="Its issue was closed"))
            await observe(run, self.site, ledgers, pull.base_ref if pull else "")

    async def issue_is_open(self, state: State) -> bool:
        try:
            return (await self.api.issue(state.started.number)).state == "open"
        except Gone:
            return False


async def cancel(run: Run, ledgers: Ledgers, entry: Cancelled) -> None:
    await ledgers.update(run.id, lambda state: None if state.over else entry)


class Places:
    def __init__(self, app: GitHubApp, folder: Path, sandbox: Sandbox) -> None:
        self.app = app
        self._folder = folder
        self._sandbox = sandbox
        self._workspaces: dict[tuple[int, str], Workspace] = {}

    async def open(self, repository: Repository) -> Place:
        """Its name, default branch and privacy are read afresh, since a run can outlast any of them."""
        api = self.app.repository(repository)
        info, identity = await api.info(), await self.app.identity()
        key = (repository.id, info.full_name)
        if key not in self._workspaces:
            opened = await Workspace.open(
                self._folder / str(repository.id), self._sandbox, name=info.full_name
            )
            self._workspaces.setdefault(key, opened)

        async def remote() -> Remote:
            return Remote(info.clone_url, await api.token())

        author = Author(identity.login, identity.email)
        site = Site(self._workspaces[key], remote, info.default_branch, not info.private, author, has_ci=True)
        return Place(api, site, info.html_url, identity.login)
