"""The App's comments carry a marker, by which it finds one that it may already have written."""

from gatecrew.github.api import RepositoryApi
from gatecrew.github.models import Comment
from gatecrew.render.text import fit

BODY_BYTES = 60_000


def marked(key: str, text: str) -> str:
    return f"{_marker(key)}\n{fit(text, BODY_BYTES)}"


def _marker(key: str) -> str:
    return f"<!-- gatecrew {key} -->"


async def find(api: RepositoryApi, login: str, number: int, key: str) -> Comment | None:
    """Anyone can type a marker, so only the App's own comments count."""
    ours = (comment for comment in await api.comments(number) if comment.author == login)
    return next((comment for comment in ours if comment.body.startswith(_marker(key))), None)


async def comment_once(api: RepositoryApi, login: str, number: int, key: str, text: str) -> Comment:
    return await find(api, login, number, key) or await api.create_comment(number, marked(key, text))
