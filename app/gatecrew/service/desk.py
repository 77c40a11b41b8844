"""What is at hand while one letter from the inbox is handled."""

from collections.abc import Callable
from dataclasses import dataclass

from gatecrew.github.api import RepositoryApi
from gatecrew.github.place import Place, Places
from gatecrew.github.watch import Watch
from gatecrew.pipeline.decisions import Refusal
from gatecrew.pipeline.intents import Repository
from gatecrew.pipeline.state import State
from gatecrew.pipeline.value import Problem
from gatecrew.render import text
from gatecrew.render.markdown import notice
from gatecrew.store.database import Alongside
from gatecrew.store.inbox import Letter, Reply, handled
from gatecrew.store.ledgers import Ledgers
from gatecrew.store.runs import Run, Runs
from gatecrew.store.store import Store

DONE = Reply(reaction="+1")


@dataclass
class Desk:
    letter: Letter
    repository: Repository
    places: Places
    store: Store
    _place: Place | None = None

    @property
    def ledgers(self) -> Ledgers:
        return self.store.ledgers

    @property
    def runs(self) -> Runs:
        return self.store.runs

    @property
    def api(self) -> RepositoryApi:
        return self.places.app.repository(self.repository)

    async def place(self) -> Place:
        self._place = self._place or await self.places.open(self.repository)
        return self._place

    async def watch(self, run: Run) -> Watch:
        return Watch(run, await self.place(), self.ledgers, self.runs)

    async def may_write(self, login: str) -> bool:
        return await (await self.place()).forum.may_write(login)

    async def record(self, run: Run, decide: Callable[[State], object], reply: Reply | None) -> Reply | None:
        """Appends what `decide` makes of the run's latest state. Gives the reply, or the refusal."""
        outcome = await self.ledgers.update(run.id, decide, alongside=self.settles(reply))
        return self.say(outcome.text) if isinstance(outcome, Refusal) else reply

    async def run(self, number: int) -> Run | None:
        """The latest run of an issue or pull request."""
        return next(reversed(await self.runs.about(self.repository.id, number)), None)

    async def addressed(self, number: int) -> Run | None:
        """The run that a command there is for. After the merge, that is its pull request's deployment."""
        run = await self.run(number)
        return await self.run(run.pull) if run and run.pull and not run.live else run

    def settles(self, reply: Reply | None) -> Alongside:
        """For the transaction that acts on the letter, so that it is acted on once."""
        return handled(self.letter, reply)

    def say(self, markdown: str) -> Reply:
        return Reply(text=markdown, key=f"reply {self.letter.key}")

    def sorry(self, problem: Problem, again: str) -> Reply:
        return self.say(apology(str(problem), again))

    def needs_write_access(self, login: str) -> Reply:
        """Said once to each person on each issue, so that nobody can use up the App's writes."""
        return Reply(
            text=f"{text.plain(login)}, gatecrew acts only for people with write access, so I did nothing. "
            "One of them can give the command, or take the label off and put it on again.",
            key=f"access {login}",
        )


def apology(cause: str, again: str) -> str:
    return f"I did nothing. {notice(cause)}\n\nWhen that is put right, {again}."
