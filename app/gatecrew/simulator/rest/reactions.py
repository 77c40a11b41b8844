"""Reactions. A review's own text takes none over REST."""

from collections.abc import Callable

from pydantic import BaseModel

from gatecrew.simulator.exchange import Reply
from gatecrew.simulator.routes import READ_EITHER, REPO, WRITE_EITHER, Call, found, route
from gatecrew.simulator.rules import posts
from gatecrew.simulator.shapes.issues import Emoji, reaction
from gatecrew.simulator.state import Post


class New(BaseModel):
    content: Emoji


def _serve(subject: str, find: Callable[[Call], Post], read: str, write: str) -> None:
    path = f"{REPO}/{subject}/reactions"

    @route("GET", path, read)
    def list_reactions(call: Call) -> Reply:
        wanted = call.query.get("content")
        return call.page([each for each in find(call).reacted if wanted in (None, each.content)], reaction)

    @route("POST", path, write)
    def create_reaction(call: Call) -> Reply:
        made, new = posts.react(find(call), call.bot, call.body(New).content)
        return Reply(201 if new else 200, reaction(made))

    @route("DELETE", path + "/{reaction_id}", write)
    def delete_reaction(call: Call) -> Reply:
        post = find(call)
        gone = found(each for each in post.reacted if each.id == call.id("reaction_id"))
        post.reacted = [each for each in post.reacted if each is not gone]
        return Reply(204)


_serve("issues/{issue_number}", Call.issue, READ_EITHER, WRITE_EITHER)
_serve("issues/comments/{comment_id}", Call.comment, READ_EITHER, WRITE_EITHER)
_serve("pulls/comments/{comment_id}", Call.review_comment, "pull_requests=read", "pull_requests=write")
