"""Users, teams, Apps and their installations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from gatecrew.simulator.state.repos import Repo

Role = Literal["read", "triage", "write", "maintain", "admin"]
ROLES: tuple[Role | None, ...] = (None, "read", "triage", "write", "maintain", "admin")
Permissions = Mapping[str, str]


@dataclass(frozen=True)
class Account:
    id: int
    login: str
    type: str
    site: str = field(repr=False)


@dataclass(frozen=True)
class App:
    id: int
    slug: str
    owner: Account
    bot: Account
    permissions: Permissions
    events: tuple[str, ...]
    created_at: float


@dataclass(eq=False, kw_only=True)
class Installation:
    id: int
    app: App
    account: Account
    permissions: Permissions
    created_at: float
    repositories: list[Repo] = field(default_factory=list)


@dataclass(eq=False, kw_only=True)
class Team:
    id: int
    org: Account
    slug: str
    parent: Team | None
    members: list[Account]
    invited: list[Account]
