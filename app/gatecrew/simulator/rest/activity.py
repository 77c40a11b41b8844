"""Who moved which ref."""

from gatecrew.simulator.clock import stamp
from gatecrew.simulator.exchange import Reply
from gatecrew.simulator.git import NO_COMMIT
from gatecrew.simulator.refusal import Json
from gatecrew.simulator.routes import REPO, Call, route
from gatecrew.simulator.shapes import accounts
from gatecrew.simulator.state.repos import Activity, Repo


def _kind(repo: Repo, move: Activity) -> str:
    if NO_COMMIT in (move.before, move.after):
        return "branch_creation" if move.before == NO_COMMIT else "branch_deletion"
    return "push" if repo.git.contains(move.after, move.before) else "force_push"


def _shape(repo: Repo, move: Activity) -> Json:
    return {
        **accounts.identity("Push", move.id),
        "ref": move.ref,
        "before": move.before,
        "after": move.after,
        "timestamp": stamp(move.at),
        "activity_type": _kind(repo, move),
        "actor": accounts.user(move.actor),
    }


@route("GET", REPO + "/activity", "contents=read")
def list_activity(call: Call) -> Reply:
    """Newest first, and only the first page."""
    ref = call.query.get("ref")
    moves = [move for move in call.repo.activity if not ref or move.ref in (ref, f"refs/heads/{ref}")]
    return Reply(200, [_shape(call.repo, move) for move in moves[::-1][: call.per_page]])
