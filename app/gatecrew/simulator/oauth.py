"""The web flow by which a person signs in to the App. Anyone may say who they are: there are no passwords."""

import json
import re
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode

from gatecrew.simulator.exchange import Exchange, Reply
from gatecrew.simulator.state import Account
from gatecrew.simulator.world import World

PATH = re.compile("/login/oauth/(?:authorize|access_token)")
_FORM = b"""<!doctype html><title>Authorize</title><link rel="icon" href="data:,"><form method="post">
<label>Username <input name="login"></label>
<button>Authorize</button> <button name="cancel" value="1">Cancel</button></form>"""


def describe(exchange: Exchange) -> None:
    exchange.route = "page"


def serve(world: World, exchange: Exchange) -> Reply:
    with world.lock:
        return (_authorize if exchange.path.endswith("/authorize") else _token)(world, exchange)


def _posted(exchange: Exchange) -> dict[str, str]:
    if exchange.headers.get("content-type", "").startswith("application/json"):
        with suppress(ValueError):
            return dict(json.loads(exchange.content))
    return dict(parse_qsl(exchange.content.decode(errors="replace")))


def _authorize(world: World, exchange: Exchange) -> Reply:
    app, asked = world.authorizations, exchange.query
    if asked.get("client_id") != app.client_id:
        return Reply(404, {"message": "Not Found"})
    back = asked.get("redirect_uri", next(iter(app.callback_urls), ""))
    if back not in app.callback_urls:
        return Reply(400, {"message": "The redirect_uri is not associated with this application."})
    challenge = asked.get("code_challenge", "")
    if challenge and (asked.get("code_challenge_method"), len(challenge)) != ("S256", 43):
        return Reply(400, {"message": "A code_challenge has 43 characters, and its method is S256."})
    form = _posted(exchange)
    if "cancel" in form:
        answer = {
            "error": "access_denied",
            "error_description": "The user has denied your application access.",
        }
    elif "login" in form:
        if not _may_authorize(world, user := world.account(form["login"])):
            return Reply(404, {"message": "Not Found"})
        answer = {"code": app.code(user, challenge)}
    else:
        return Reply(200, _FORM, {"Content-Type": "text/html"})
    state = {"state": asked["state"]} if "state" in asked else {}
    return Reply(302, None, {"Location": f"{back}?{urlencode(answer | state)}"})


def _may_authorize(world: World, user: Account) -> bool:
    """A private App is for its owner, or the members of the organization that owns it."""
    owner = world.authorizations.private_to
    theirs = (repo for repo in world.repositories.values() if repo.owner == owner)
    return owner in (None, user) or any(user.login in repo.members for repo in theirs)


def _token(world: World, exchange: Exchange) -> Reply:
    if exchange.method != "POST":
        return Reply(404, {"message": "Not Found"})
    answer = world.authorizations.exchange({**exchange.query, **_posted(exchange)})
    if "application/json" in exchange.headers.get("accept", ""):
        return Reply(200, answer)
    return Reply(200, urlencode(answer).encode(), {"Content-Type": "application/x-www-form-urlencoded"})
