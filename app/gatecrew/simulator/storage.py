"""Serves attachments and logs. On GitHub these come from other hosts than the API."""

import re

from gatecrew.simulator.exchange import Exchange, Reply
from gatecrew.simulator.world import World

PATH = re.compile("/(?:storage|user-attachments)/.+")


def describe(exchange: Exchange) -> None:
    exchange.route = "storage"


def serve(world: World, exchange: Exchange) -> Reply:
    uploads = world.uploads
    with world.lock:
        if exchange.path.startswith("/user-attachments/"):
            # A private one takes a browser's session. No token will do.
            address = world.url + exchange.path
            if address not in uploads.attachments or uploads.attachments[address].repo.private:
                return _plain(404, b"Not Found")
            return Reply(302, None, {"Location": uploads.shown(address, None)})
        if "authorization" in exchange.headers:
            return _plain(400, b"A signed address takes no Authorization header.")
        data = uploads.open(exchange.path, exchange.query.get("token", ""))
    return _plain(403, b"The signature is wrong, or has expired.") if data is None else _plain(200, data)


def _plain(status: int, content: bytes) -> Reply:
    return Reply(status, content, {"Content-Type": "application/octet-stream"})
