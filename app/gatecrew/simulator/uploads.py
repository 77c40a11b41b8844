"""What GitHub keeps outside its API, and the signed addresses that open it for a while."""

import secrets
import uuid
from dataclasses import dataclass

from gatecrew.simulator.clock import Clock
from gatecrew.simulator.state import Account, Repo

_PICTURE_SECONDS = 300


@dataclass(frozen=True)
class Attachment:
    name: str
    repo: Repo
    user: Account
    data: bytes


class Uploads:
    def __init__(self, url: str, clock: Clock) -> None:
        self.attachments: dict[str, Attachment] = {}
        """By the address that goes in people's text."""
        self._url = url
        self._clock = clock
        self._signed: dict[tuple[str, str], tuple[bytes, float]] = {}

    def attach(self, repo: Repo, user: Account, data: bytes) -> str:
        name = str(uuid.uuid4())
        address = f"{self._url}/user-attachments/assets/{name}"
        self.attachments[address] = Attachment(name, repo, user, data)
        return address

    def sign(self, path: str, data: bytes, seconds: float) -> str:
        signature = secrets.token_urlsafe()
        self._signed[f"/storage/{path}", signature] = (data, self._clock.now() + seconds)
        return f"{self._url}/storage/{path}?token={signature}"

    def open(self, path: str, signature: str) -> bytes | None:
        data, deadline = self._signed.get((path, signature), (None, 0))
        return data if self._clock.now() < deadline else None

    def shown(self, address: str, repo: Repo | None) -> str:
        """Where a picture is loaded from, by a reader of that repository."""
        attached = self.attachments.get(address)
        if attached is None:
            return f"{self._url}/camo/{address.encode().hex()}"
        if attached.repo.private and attached.repo is not repo:
            return address
        return self.sign(f"user/{attached.user.id}/files/{attached.name}", attached.data, _PICTURE_SECONDS)
