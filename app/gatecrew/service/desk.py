"""What is at hand while one letter from the inbox is handled."""

from dataclasses import dataclass

from gatecrew.github.api import RepositoryApi
from gatecrew.github.place import Place, Places
from gatecrew.pipeline.intents import Repository
from gatecrew.render import text
from gatecrew.store.inbox import Letter, Reply, handled
from gatecrew.store.ledgers import Alongside, Ledgers
from gatecrew.store.runs import Run, Runs


@dataclass(frozen=True)
class Desk:
    letter: Letter
    repository: Repository
    places: Places
    ledgers: Ledgers
    runs: Runs

    @property
    def api(self) -> RepositoryApi:
        return self.places.app.repository(self.repository)

    async def place(self) -> Place:
        return await self.places.open(self.repository)

    async def run(self, number: int) -> Run | None:
        """The latest run of an issue or pull request."""
        return next(reversed(await self.runs.about(self.repository.id, number)), None)

    def settles(self, reply: Reply | None) -> Alongside:
        """For the transaction that acts on the letter, so that it is acted on once."""
        return handled(self.letter, reply)

    def say(self, markdown: str) -> Reply:
        return Reply(text=markdown, key=f"reply {self.letter.key}")

    def needs_write_access(self, login: str) -> Reply:
        """Said once to each person on each issue, so that nobody can use up the App's writes."""
        return Reply(
            text=f"{text.plain(login)}, gatecrew acts only for people with write access, so I did nothing. "
            "One of them can give the command, or take the label off and put it on again.",
            key=f"access {login}",
        )


async def may_write(api: RepositoryApi, login: str) -> bool:
    """Asked of GitHub each time. Neither a label nor `author_association` shows it."""
    return bool(login) and await api.permission(login) in ("admin", "write")
