"""The App's key, its JWTs, and the installation tokens that they buy."""

import functools
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from gatecrew.simulator.clock import Clock
from gatecrew.simulator.refusal import Refused
from gatecrew.simulator.state import App, Installation, Permissions, Repo

_LEVELS = (None, "read", "write", "admin")
_TOKEN_SECONDS = 3600
_JWT_SECONDS = 600


def covers(permissions: Permissions, name: str, level: str) -> bool:
    return _LEVELS.index(permissions.get(name)) >= _LEVELS.index(level)


@dataclass(frozen=True)
class Token:
    value: str
    installation: Installation
    permissions: Permissions
    repositories: Sequence[Repo] | None
    """None for whatever the installation holds."""
    deadline: float

    def reaches(self, repo: Repo) -> bool:
        return repo in self.installation.repositories and (not self.repositories or repo in self.repositories)

    def may(self, name: str, level: str) -> bool:
        return covers(self.permissions, name, level) and covers(self.installation.permissions, name, level)


@functools.cache
def _key(number: int) -> rsa.RSAPrivateKey:
    """Shared within the process, since making one takes longer than all the rest of a start."""
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def _pem(key: rsa.RSAPrivateKey) -> str:
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


class Credentials:
    def __init__(self, app: App, clock: Clock) -> None:
        self._app = app
        self._clock = clock
        self._tokens: dict[str, Token] = {}
        self._keys = [0]

    @property
    def private_key(self) -> str:
        """The newest."""
        return _pem(_key(self._keys[-1]))

    def new_key(self) -> str:
        self._keys.append(self._keys[-1] + 1)
        return self.private_key

    def delete_key(self, pem: str) -> None:
        self._keys = [number for number in self._keys if _pem(_key(number)) != pem]

    def sign(self, **claims: object) -> str:
        now = int(time.time())
        usual = {"iss": str(self._app.id), "iat": now - 60, "exp": now + 540}
        return jwt.encode(usual | claims, jwt.Key.load(_key(self._keys[-1]), "RS256"), "RS256")

    def _claims(self, value: str) -> dict[str, object]:
        for number in self._keys:
            with suppress(jwt.PyJWTError):
                key = jwt.Key.load(_key(number).public_key(), "RS256")
                return jwt.decode(value, key, ["RS256"], options={"verify_exp": False, "verify_iat": False})
        raise Refused(401, "A JSON web token could not be decoded")

    def check_jwt(self, value: str) -> None:
        """Against real time, whatever the clock says: the App that signed it knows no other."""
        claims = self._claims(value)
        now, issued, expires = time.time(), claims.get("iat"), claims.get("exp")
        if str(claims.get("iss")) != str(self._app.id):
            raise Refused(401, "'Issuer' claim ('iss') must be the App's id")
        if not isinstance(issued, int) or issued > now:
            raise Refused(
                401,
                "'Issued at' claim ('iat') must be an Integer representing the time "
                "that the assertion was issued",
            )
        if not isinstance(expires, int) or expires <= now:
            raise Refused(
                401,
                "'Expiration time' claim ('exp') must be a numeric value representing the future time "
                "at which the assertion expires",
            )
        if expires > now + _JWT_SECONDS:
            raise Refused(401, "'Expiration time' claim ('exp') is too far in the future")

    def mint(
        self, installation: Installation, repositories: Sequence[Repo] | None, permissions: Permissions | None
    ) -> Token:
        wanted = {"metadata": "read", **(permissions or installation.permissions)}
        if not all(covers(installation.permissions, name, level) for name, level in wanted.items()):
            raise Refused(422, "The permissions requested are not granted to this installation.")
        value = f"ghs_{self._app.id}_" + ".".join(secrets.token_urlsafe(size) for size in (27, 270, 64))
        deadline = self._clock.elapsed() + _TOKEN_SECONDS
        self._tokens[value] = Token(value, installation, wanted, repositories, deadline)
        return self._tokens[value]

    def token(self, value: str) -> Token:
        token = self._tokens.get(value)
        if token is None or token.deadline <= self._clock.elapsed():
            raise Refused(401, "Bad credentials")
        return token

    @property
    def minted(self) -> list[Token]:
        return list(self._tokens.values())

    def revoke(self, token: Token) -> None:
        self._tokens[token.value] = Token(
            token.value, token.installation, token.permissions, token.repositories, 0
        )
