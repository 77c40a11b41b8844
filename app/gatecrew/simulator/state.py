"""What GitHub knows. Stories read these objects directly; only `rules` changes them, under the world's lock.

A list here is replaced, never changed in place, so one that a story has read stays as it was.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from gatecrew.simulator.git import Commit, Git
from gatecrew.simulator.refusal import Json, not_found

if TYPE_CHECKING:
    from gatecrew.simulator.world import World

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


@dataclass(frozen=True)
class Label:
    id: int
    name: str
    color: str
    description: str | None


@dataclass(frozen=True)
class Reaction:
    id: int
    user: Account
    content: str
    created_at: float


@dataclass(eq=False, kw_only=True)
class Post:
    """Something that somebody wrote."""

    id: int
    repo: Repo = field(repr=False)
    user: Account = field(repr=False)
    body: str
    created_at: float = field(repr=False)
    updated_at: float = field(repr=False)
    reacted: list[Reaction] = field(default_factory=list, repr=False)

    @property
    def author(self) -> str:
        return self.user.login

    @property
    def reactions(self) -> list[str]:
        return [reaction.content for reaction in self.reacted]


@dataclass(eq=False, kw_only=True)
class Comment(Post):
    issue: Issue = field(repr=False)


@dataclass(eq=False, kw_only=True)
class Issue(Post):
    number: int
    title: str
    state: str = "open"
    state_reason: str | None = None
    closed_at: float | None = field(default=None, repr=False)
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list, repr=False)

    @property
    def replies(self) -> list[Comment]:
        """The App's comments."""
        return [comment for comment in self.comments if comment.user == self.repo.world.app.bot]

    @property
    def last_reply(self) -> str:
        return self.replies[-1].body if self.replies else ""


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    head: str
    head_sha: str
    base: str
    base_sha: str
    draft: bool
    merged_by: Account | None = None
    merge_commit_sha: str | None = None
    reviews: list[Review] = field(default_factory=list, repr=False)
    review_comments: list[ReviewComment] = field(default_factory=list, repr=False)
    heads: list[str] = field(default_factory=list, repr=False)
    """Every commit that has been its head."""
    size: Mapping[str, int] = field(default_factory=dict, repr=False)
    tried: tuple[str, str] | None = field(default=None, repr=False)
    """The base and head for which somebody has asked whether they merge."""

    @property
    def merged(self) -> bool:
        return self.merged_by is not None

    @property
    def checks(self) -> dict[str, CheckRun]:
        """The latest run of each name on the head."""
        return {run.name: run for run in self.repo.check_runs if run.head_sha == self.head_sha}

    def check(self, name: str) -> CheckRun | None:
        return self.checks.get(name)


@dataclass(eq=False, kw_only=True)
class Review(Post):
    pull: Pull = field(repr=False)
    state: str
    commit_id: str

    @property
    def comments(self) -> list[ReviewComment]:
        return [comment for comment in self.pull.review_comments if comment.review is self]


@dataclass(frozen=True)
class Place:
    """Where in a diff an inline comment sits."""

    path: str
    line: int
    side: str
    start_line: int | None
    start_side: str | None
    position: int
    hunk: str


@dataclass(eq=False, kw_only=True)
class ReviewComment(Post):
    review: Review = field(repr=False)
    place: Place
    in_reply_to: int | None = None


@dataclass(eq=False, kw_only=True)
class CheckRun:
    id: int
    repo: Repo = field(repr=False)
    app: App = field(repr=False)
    suite_id: int = field(repr=False)
    name: str
    head_sha: str
    created_at: float = field(repr=False)
    started_at: float = field(repr=False)
    completed_at: float | None = field(default=None, repr=False)
    status: str = "queued"
    conclusion: str | None = None
    external_id: str = ""
    details_url: str | None = field(default=None, repr=False)
    title: str | None = None
    summary: str | None = None
    text: str | None = field(default=None, repr=False)
    annotations: list[Json] = field(default_factory=list, repr=False)
    actions: list[Json] = field(default_factory=list, repr=False)


@dataclass(frozen=True)
class Protection:
    required_checks: tuple[str, ...]
    app: App | None
    """The only App whose runs count, where the checks are pinned."""


@dataclass(frozen=True)
class Notification:
    mentioned: str
    """A login, or `org/team`."""
    author: str
    post: Post


@dataclass(eq=False, kw_only=True, repr=False)
class Repo:
    world: World
    id: int
    owner: Account
    name: str
    git: Git
    default_branch: str
    private: bool
    drafts: bool
    created_at: float
    refs: Mapping[str, str] = field(default_factory=dict)
    roles: dict[str, Role | None] = field(default_factory=dict)
    members: set[str] = field(default_factory=set)
    protections: dict[str, Protection] = field(default_factory=dict)
    labels: list[Label] = field(default_factory=list)
    numbered: list[Issue] = field(default_factory=list)
    """Issues and pull requests share one sequence of numbers."""
    check_runs: list[CheckRun] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<repository {self.full_name}>"

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def path(self) -> Path:
        return self.git.path

    @property
    def url(self) -> str:
        return f"{self.world.url}/repos/{self.full_name}"

    @property
    def html_url(self) -> str:
        return f"{self.world.url}/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.html_url}.git"

    @property
    def installation(self) -> Installation | None:
        return next((each for each in self.world.installations if self in each.repositories), None)

    @property
    def issues(self) -> list[Issue]:
        return [issue for issue in self.numbered if not isinstance(issue, Pull)]

    @property
    def pulls(self) -> list[Pull]:
        return [issue for issue in self.numbered if isinstance(issue, Pull)]

    @property
    def branches(self) -> list[str]:
        return [ref.removeprefix("refs/heads/") for ref in self.refs if ref.startswith("refs/heads/")]

    def tip(self, branch: str) -> str | None:
        return self.refs.get(f"refs/heads/{branch}")

    def label(self, name: str) -> Label | None:
        return next((label for label in self.labels if label.name.casefold() == name.casefold()), None)

    def role(self, user: Account) -> Role | None:
        return self.roles.get(user.login) or (None if self.private else "read")

    def allows(self, user: Account, role: Role) -> bool:
        return ROLES.index(self.role(user)) >= ROLES.index(role)

    def sha(self, ref: str | Pull) -> str:
        """The commit that a branch, a tag, a SHA or a pull request stands for."""
        if isinstance(ref, Pull):
            return ref.head_sha
        if sha := self.tip(ref) or self.git.resolve(ref):
            return sha
        raise not_found(f"No commit found for the ref {ref}")

    def read(self, ref: str | Pull, path: str) -> str:
        return self.read_bytes(ref, path).decode()

    def read_bytes(self, ref: str | Pull, path: str) -> bytes:
        return self.git.blob(f"{self.sha(ref)}:{path}")

    def files(self, ref: str | Pull) -> list[str]:
        return [entry.path for entry in self.git.entries(self.sha(ref), recursive=True)]

    def commits(self, ref: str | Pull) -> list[Commit]:
        """Newest first: a ref's whole history, or a pull request's own commits."""
        return self.git.log(f"{ref.base_sha}..{ref.head_sha}" if isinstance(ref, Pull) else self.sha(ref))
