"""What a person's token shows: who they are, and what both they and the App can reach."""

from pydantic import BaseModel

from gatecrew.simulator.exchange import Reply
from gatecrew.simulator.refusal import Json, not_found
from gatecrew.simulator.routes import CLIENT, USER, Call, found, route
from gatecrew.simulator.shapes import accounts
from gatecrew.simulator.state import Installation, Repo, Role

_ROLES: dict[str, Role] = {
    "pull": "read",
    "triage": "triage",
    "push": "write",
    "maintain": "maintain",
    "admin": "admin",
}


class Revocation(BaseModel):
    access_token: str


def _theirs(call: Call, installation: Installation) -> list[Repo]:
    """Being able to read a public repository, as everyone is, does not count."""
    return [repo for repo in installation.repositories if repo.roles.get(call.user.login)]


def _installations(call: Call) -> list[Installation]:
    return [each for each in call.world.installations if _theirs(call, each)]


@route("GET", "/user", USER)
def get_own_user(call: Call) -> Json:
    return accounts.profile(call.user, call.world.app.created_at)


@route("GET", "/user/installations", USER)
def list_own_installations(call: Call) -> Reply:
    return call.page(_installations(call), accounts.installation, "installations")


@route("GET", "/user/installations/{installation_id}/repositories", USER)
def list_own_repositories(call: Call) -> Reply:
    def shape(repo: Repo) -> Json:
        permissions = {name: repo.allows(call.user, role) for name, role in _ROLES.items()}
        return accounts.repository(repo) | {"permissions": permissions}

    installation = found(each for each in _installations(call) if each.id == call.id("installation_id"))
    return call.page(_theirs(call, installation), shape, "repositories")


@route("DELETE", "/applications/{client_id}/token", CLIENT)
def revoke_own_token(call: Call) -> Reply:
    if not call.world.authorizations.revoke(call.body(Revocation).access_token):
        raise not_found()
    return Reply(204)
