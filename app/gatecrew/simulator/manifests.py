"""The page to which a browser posts an App's manifest. The person there always confirms."""

import re
import secrets
from urllib.parse import parse_qs, urlencode

from pydantic import BaseModel, ConfigDict, Field, HttpUrl, ValidationError

from gatecrew.simulator.exchange import Exchange, Reply
from gatecrew.simulator.world import World

PATH = re.compile("(?:/organizations/([^/]+))?/settings/apps/new")


class _Hook(BaseModel):
    url: HttpUrl


class _Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str = Field(max_length=34)
    description: str = ""
    public: bool = False
    url: HttpUrl
    hook_attributes: _Hook
    redirect_url: HttpUrl
    callback_urls: tuple[HttpUrl, ...] = Field(default=(), max_length=10)
    default_permissions: dict[str, str]
    default_events: tuple[str, ...]


def describe(exchange: Exchange) -> None:
    exchange.route = "page"


def serve(world: World, exchange: Exchange) -> Reply:
    """There is one App, so the manifest must ask for what it has. Unlike GitHub's, its hook may be local."""
    try:
        manifest = _Manifest.model_validate_json(parse_qs(exchange.content.decode()).get("manifest", [""])[0])
    except ValidationError as error:
        return Reply(422, {"message": f"Invalid GitHub App configuration: {error}"})
    if (manifest.default_permissions, manifest.default_events) != (world.app.permissions, world.app.events):
        return Reply(422, {"message": "The simulator's App has other permissions or events."})
    with world.lock:
        code = secrets.token_hex(20)
        world.manifest_codes[code] = world.clock.now()
        world.deliveries.url = str(manifest.hook_attributes.url)
        organisation = PATH.findall(exchange.path)[0]
        owner = world.account(organisation, "Organization") if organisation else world.app.owner
        world.authorizations.private_to = None if manifest.public else owner
        world.authorizations.callback_urls = list(map(str, manifest.callback_urls))
    query = urlencode({"code": code, "state": exchange.query.get("state", "")})
    return Reply(302, None, {"Location": f"{manifest.redirect_url}?{query}"})
