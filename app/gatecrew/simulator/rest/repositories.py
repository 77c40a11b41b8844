"""Repositories, users, and what a user may do in a repository."""

from gatecrew.simulator.refusal import Json, Refused, not_found
from gatecrew.simulator.routes import ANYONE, REPO, Call, forbidden, route
from gatecrew.simulator.shapes import accounts
from gatecrew.simulator.state import Account

_COARSE = {"maintain": "write", "triage": "read", None: "none"}


def _account(call: Call, missing: str) -> Account:
    if account := call.world.accounts.get(call.params["username"].lower()):
        return account
    raise not_found(missing)


@route("GET", REPO, "metadata=read")
def get_repository(call: Call) -> Json:
    return accounts.repository(call.repo)


@route("GET", "/users/{username}", ANYONE)
def get_user(call: Call) -> Json:
    return accounts.profile(_account(call, "Not Found"), call.world.app.created_at)


@route("GET", REPO + "/collaborators/{username}/permission", "metadata=read")
def get_permission(call: Call) -> Json:
    if call.token is None:
        raise Refused(401, "Requires authentication")
    if not call.token.reaches(call.repo):
        raise forbidden("metadata=read")
    account = _account(call, f"{call.params['username']} is not a user")
    # An App is no collaborator, whatever its installation lets it do.
    role = None if account.type == "Bot" else call.repo.role(account)
    name = {"role_name": role or ""}
    return {"permission": _COARSE.get(role, role), **name, "user": accounts.user(account) | name}
