"""The two GraphQL mutations that REST has no match for. As on GitHub, a refusal is a 200 with `errors`."""

import re
from typing import Any

from pydantic import BaseModel

from gatecrew.simulator.refusal import Json, Refused, not_found
from gatecrew.simulator.routes import TOKEN, Call, route
from gatecrew.simulator.rules import pulls
from gatecrew.simulator.shapes.pulls import listed
from gatecrew.simulator.state import Pull

_DRAFT_AFTER = {"markPullRequestReadyForReview": False, "convertPullRequestToDraft": True}
_MUTATION = re.compile(
    r"\s*mutation\b[^{]*\{\s*(?:(?P<alias>\w+)\s*:\s*)?(?P<name>\w+)\s*"
    r"\(\s*input\s*:\s*(?:\$(?P<input>\w+)|\{\s*pullRequestId\s*:\s*(?:\$(?P<id>\w+)|\"(?P<literal>[^\"]*)\")\s*\})\s*\)"
    r"\s*\{(?P<selection>.*)\}\s*\}\s*",
    re.S,
)
_PULL_FIELDS = re.compile(r"pullRequest\s*\{([^{}]*)\}")
_ERROR_TYPES = {403: "FORBIDDEN", 404: "NOT_FOUND", 422: "UNPROCESSABLE"}


class Request(BaseModel):
    query: str
    variables: dict[str, Any] | None = None


@route("POST", "/graphql", TOKEN)
def mutate(call: Call) -> Json:
    request = call.body(Request, nullable=("variables", "operationName"))
    match, variables = _MUTATION.fullmatch(request.query), request.variables or {}
    if match is None or match["name"] not in _DRAFT_AFTER:
        call.exchange.route = None
        return {"errors": [{"message": f"The simulator knows only {' and '.join(_DRAFT_AFTER)}."}]}
    key = match["alias"] or match["name"]
    node = (
        match["literal"]
        or variables.get(match["id"])
        or variables.get(match["input"], {}).get("pullRequestId")
    )
    try:
        pull = _pull(call, node)
        pulls.set_draft(pull, call.bot, draft=_DRAFT_AFTER[match["name"]])
    except Refused as refusal:
        error = {"type": _ERROR_TYPES[refusal.status], "path": [key], "message": str(refusal)}
        return {"data": {key: None}, "errors": [error]}
    result: Json = {"clientMutationId": None} if "clientMutationId" in match["selection"] else {}
    if wanted := _PULL_FIELDS.search(match["selection"]):
        fields = {"id": node, "number": pull.number, "isDraft": pull.draft}
        result["pullRequest"] = {
            name: fields[name] for name in re.findall(r"\w+", wanted[1]) if name in fields
        }
    return {"data": {key: result}}


def _pull(call: Call, node: object) -> Pull:
    assert call.token
    for repo in call.world.repositories.values():
        reached = call.token.reaches(repo)
        for pull in repo.pulls if reached or not repo.private else []:
            if listed(pull)["node_id"] == node:
                if (
                    reached
                    and call.token.may("pull_requests", "write")
                    and call.token.may("contents", "write")
                ):
                    return pull
                raise Refused(403, "Resource not accessible by integration")
    raise not_found(f"Could not resolve to a node with the global id of '{node}'")
