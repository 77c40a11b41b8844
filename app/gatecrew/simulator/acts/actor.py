"""Somebody in one repository, whose role decides what they may do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gatecrew.simulator.refusal import Refused
from gatecrew.simulator.rules import queue
from gatecrew.simulator.state import Account, Post, Repo, Role
from gatecrew.simulator.world import World


@contextmanager
def acting(world: World) -> Iterator[None]:
    with world.lock:
        yield
        queue.advance(world)
    world.deliveries.settle()


@dataclass(frozen=True)
class Actor:
    repo: Repo
    account: Account

    @property
    def login(self) -> str:
        return self.account.login

    @contextmanager
    def _as(self, role: Role, unless_author_of: Post | None = None) -> Iterator[None]:
        with acting(self.repo.world):
            needed = "read" if unless_author_of and unless_author_of.user == self.account else role
            if not self.repo.allows(self.account, needed):
                raise Refused(403, f"{self.login} needs the {needed} role in {self.repo.full_name} for this.")
            if self.repo.archived:
                raise Refused(403, "Repository was archived so is read-only.")
            yield
