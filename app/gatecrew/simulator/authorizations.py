"""The App's client secret, and the codes and tokens by which it acts for a person."""

import base64
import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from gatecrew.simulator.clock import Clock
from gatecrew.simulator.refusal import Json, Refused
from gatecrew.simulator.state import Account

_CODE_SECONDS, _TOKEN_SECONDS, _REFRESH_SECONDS = 600, 28_800, 15_897_600
_ERRORS = {
    "incorrect_client_credentials": "The client_id and/or client_secret passed are incorrect.",
    "redirect_uri_mismatch": "The redirect_uri MUST match the registered callback URL for this application.",
    "bad_verification_code": "The code passed is incorrect or expired.",
}


@dataclass(frozen=True)
class _Grant:
    user: Account
    until: float
    challenge: str = ""


class Authorizations:
    def __init__(self, client_id: str, clock: Clock) -> None:
        self.client_id, self.client_secret = client_id, secrets.token_hex(20)
        self.callback_urls: list[str] = []
        self.private_to: Account | None = None
        """The account that owns the App, if it is private."""
        self.minted: list[str] = []
        self._clock = clock
        self._codes: dict[str, _Grant] = {}
        self._tokens: dict[str, _Grant] = {}

    def code(self, user: Account, challenge: str) -> str:
        code = secrets.token_hex(10)
        self._codes[code] = _Grant(user, self._clock.now() + _CODE_SECONDS, challenge)
        return code

    def exchange(self, asked: Mapping[str, str]) -> Json:
        """A refusal is a reply like any other, with status 200."""
        if (asked.get("client_id"), asked.get("client_secret")) != (self.client_id, self.client_secret):
            return _error("incorrect_client_credentials")
        if "redirect_uri" in asked and asked["redirect_uri"] not in self.callback_urls:
            return _error("redirect_uri_mismatch")
        grant = self._codes.pop(asked.get("code", ""), None)
        digest = hashlib.sha256(asked.get("code_verifier", "").encode()).digest()
        proven = ("", base64.urlsafe_b64encode(digest).decode().rstrip("="))
        if grant is None or grant.until <= self._clock.now() or grant.challenge not in proven:
            return _error("bad_verification_code")
        self.minted.append(token := f"ghu_{secrets.token_hex(18)}")
        self._tokens[token] = _Grant(grant.user, self._clock.now() + _TOKEN_SECONDS)
        return {
            "access_token": token,
            "expires_in": _TOKEN_SECONDS,
            "refresh_token": f"ghr_{secrets.token_hex(38)}",
            "refresh_token_expires_in": _REFRESH_SECONDS,
            "scope": "",
            "token_type": "bearer",
        }

    def user(self, token: str) -> Account:
        grant = self._tokens.get(token)
        if grant is None or grant.until <= self._clock.now():
            raise Refused(401, "Bad credentials")
        return grant.user

    def is_client(self, authorization: str) -> bool:
        basic = base64.b64encode(f"{self.client_id}:{self.client_secret}".encode()).decode()
        scheme, _, credential = authorization.partition(" ")
        return (scheme.lower(), credential) == ("basic", basic)

    def revoke(self, token: str) -> bool:
        return self._tokens.pop(token, None) is not None

    def withdraw(self, login: str) -> None:
        """As when a person revokes the App in their settings."""
        self._tokens = {token: grant for token, grant in self._tokens.items() if grant.user.login != login}


def _error(name: str) -> Json:
    return {"error": name, "error_description": _ERRORS[name], "error_uri": "https://docs.github.com/apps"}
