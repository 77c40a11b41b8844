"""What a delivery asks for, before any permission check."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from gatecrew.pipeline.value import Value


class Repository(Value):
    id: int
    installation: int
    full_name: str
    default_branch: str
    private: bool


class Task(Value):
    """What is to be done, as it stood when a person asked, without hidden markup."""

    title: str
    body: str
    author: str = ""


class Source(Value):
    """Where a command was written."""

    kind: Literal["comment", "review", "review_comment"]
    id: int
    at: datetime
    commit: str = ""
    """The commit that a review or a review comment was written on."""


class Start(Value):
    """One of our trigger labels was put on an issue."""

    kind: Literal["start"] = "start"
    number: int
    sender: str
    at: datetime
    label: str
    task: Task


CommandName = Literal["approve", "reject", "manual", "answer", "retry", "cancel", "status", "help"]


class Command(Value):
    kind: CommandName | Literal["unclear"]
    """`unclear` looks like a command but cannot be obeyed; its text is the reply."""
    number: int
    sender: str
    source: Source
    on_pull: bool = False
    bare: bool = True
    """Written without the `/gatecrew` prefix."""
    gate: str = ""
    text: str = ""
    task: Task | None = None
    """The issue as it stands, for a `/retry` that finds no run."""


class Unlabelled(Value):
    """One of our trigger labels was taken off an issue."""

    kind: Literal["unlabelled"] = "unlabelled"
    number: int
    sender: str
    at: datetime
    label: str = ""


class Changed(Value):
    """An issue, pull request or branch changed. Deliveries come late, so this only says where to look."""

    kind: Literal["changed"] = "changed"
    number: int = 0
    branch: str = ""
    commit: str = ""
    sender: str = ""


class Removed(Value):
    """The App lost these repositories, or with none named, its whole installation."""

    kind: Literal["removed"] = "removed"
    installation: int
    repositories: tuple[int, ...] = ()


Intent = Annotated[Start | Command | Unlabelled | Changed | Removed, Field(discriminator="kind")]


class Asked(Value):
    """All that one delivery asks for, or the reason why it asks for nothing."""

    repository: Repository | None = None
    intents: tuple[Intent, ...] = ()
    reason: str = ""
