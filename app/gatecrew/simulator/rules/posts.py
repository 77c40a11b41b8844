"""What holds for all that people write: its length, its mentions and its reactions."""

from typing import TypedDict

from gatecrew.simulator import prose
from gatecrew.simulator.refusal import invalid
from gatecrew.simulator.state import Account, Notification, Post, Reaction, Repo

LONGEST = 65_536


class Start(TypedDict):
    id: int
    repo: Repo
    user: Account
    body: str
    created_at: float
    updated_at: float


def check(resource: str, body: str, *, required: bool = False) -> None:
    if len(body) > LONGEST:
        raise invalid(resource, f"Body is too long (maximum is {LONGEST} characters)", field="body")
    if required and not body.strip():
        raise invalid(resource, "Body cannot be blank", field="body")


def start(repo: Repo, user: Account, body: str) -> Start:
    now = repo.world.clock.now()
    return Start(id=repo.world.next_id(), repo=repo, user=user, body=body, created_at=now, updated_at=now)


def notify(post: Post, author: Account, before: str = "") -> None:
    """An edit notifies those whom it adds."""
    world, known = post.repo.world, prose.mentions(before)
    added = [
        Notification(name, author.login, post) for name in prose.mentions(post.body) if name not in known
    ]
    world.notifications = [*world.notifications, *added]


def rewrite(post: Post, editor: Account, body: str) -> dict[str, dict[str, str]]:
    """Gives the `changes` of an `edited` event, which are empty if the text is the same."""
    before = post.body
    if body == before:
        return {}
    post.body, post.updated_at = body, post.repo.world.clock.now()
    notify(post, editor, before)
    return {"body": {"from": before}}


def react(post: Post, user: Account, content: str) -> tuple[Reaction, bool]:
    """The reaction, and whether it is new."""
    for reaction in post.reacted:
        if (reaction.user, reaction.content) == (user, content):
            return reaction, False
    reaction = Reaction(post.repo.world.next_id(), user, content, post.repo.world.clock.now())
    post.reacted = [*post.reacted, reaction]
    return reaction, True
