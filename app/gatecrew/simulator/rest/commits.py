"""Making a commit of a tree that the repository has."""

from pydantic import BaseModel

from gatecrew.simulator.exchange import Reply
from gatecrew.simulator.refusal import Refused
from gatecrew.simulator.routes import REPO, Call, route
from gatecrew.simulator.shapes import commits


class Person(BaseModel):
    name: str
    email: str


class New(BaseModel):
    message: str
    tree: str
    parents: list[str] = []
    author: Person | None = None
    committer: Person | None = None
    signature: str | None = None


@route("POST", REPO + "/git/commits", "contents=write")
def create_commit(call: Call) -> Reply:
    """GitHub signs for an App that names no author, committer or signature of its own."""
    call.refs()
    repo, new = call.repo, call.body(New)
    if repo.git.resolve(new.tree, "^{tree}") != new.tree:
        raise Refused(422, "Tree SHA does not exist")
    if any(repo.git.resolve(parent) != parent for parent in new.parents):
        raise Refused(422, "Parent SHA does not exist or is not a commit object")
    signed = repo.signs and not (new.author or new.committer or new.signature)
    author = new.author.name if new.author else call.bot.login
    sha = repo.git.commit_tree(
        new.tree, new.parents, new.message, author, call.world.clock.now(), signed=signed
    )
    if not signed:
        repo.unsigned.add(sha)
    return Reply(201, commits.raw(repo, repo.git.log("-1", sha)[0]))
