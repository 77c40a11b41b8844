"""A request with its reply, and the log of them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from gatecrew.simulator.refusal import Refused

JSON = "application/json; charset=utf-8"


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any = None
    """Bytes go as they are, and anything else but None as JSON."""
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def refusing(cls, refusal: Refused) -> "Reply":
        return cls(refusal.status, refusal.body, refusal.headers)

    @property
    def content(self) -> bytes:
        if self.body is None or isinstance(self.body, bytes):
            return self.body or b""
        return json.dumps(self.body).encode()

    def adding(self, headers: Mapping[str, str]) -> "Reply":
        return Reply(self.status, self.body, {**self.headers, **headers})


@dataclass(eq=False, kw_only=True)
class Exchange:
    method: str
    """`PUSH` for the request that carries a push, and `GIT` for the rest of git's requests."""
    path: str
    """With its percent escapes undone."""
    query: Mapping[str, str]
    headers: Mapping[str, str] = field(repr=False)
    """By their names in lower case."""
    content: bytes = field(repr=False)
    body: Any = None
    """The JSON that was sent. For a push, each ref with its new commit."""
    status: int = 0
    response: Any = field(default=None, repr=False)
    route: str | None = field(default=None, repr=False)
    """The path as GitHub's description spells it. None where the simulator knows no such route."""
    injected: bool = field(default=False, repr=False)
    """Whether the status is a fault that the story asked for."""
    landed: bool = field(default=False, repr=False)
    """Whether it was carried out, whatever the reply said."""

    @property
    def reads(self) -> bool:
        """A GET, or a GraphQL query."""
        query = self.body.get("query") if self.route == "/graphql" and isinstance(self.body, dict) else None
        return self.method == "GET" or (isinstance(query, str) and not query.lstrip().startswith("mutation"))

    def matches(self, method: str = "*", pattern: str = "", containing: str = "") -> bool:
        """The pattern is a glob for the end of the path or, for a push, of a ref."""
        names = list(self.body) if self.method == "PUSH" else [self.path]
        return (
            method in ("*", self.method)
            and any(fnmatchcase(name, f"*{pattern}") for name in names)
            and containing in json.dumps(self.body, ensure_ascii=False)
        )


class Requests(list[Exchange]):
    def matching(self, method: str = "*", pattern: str = "", containing: str = "") -> "Requests":
        return Requests(each for each in self if each.matches(method, pattern, containing))

    @property
    def writes(self) -> "Requests":
        """The pushes and API writes that were carried out. Minting a token is not one."""
        changes = (each for each in self if each.landed and each.method not in ("GET", "GIT"))
        return Requests(each for each in changes if not each.path.endswith("/access_tokens"))

    @property
    def unknown(self) -> "Requests":
        return Requests(each for each in self if each.route is None)
