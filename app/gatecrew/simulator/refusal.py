"""GitHub saying no, to the App over HTTP or to a person in a story."""

from collections.abc import Mapping, Sequence
from typing import Any

Json = dict[str, Any]


class Refused(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        errors: Sequence[Json | str] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        details = [
            str(each if isinstance(each, str) else each.get("message", each["code"])) for each in errors
        ]
        super().__init__(": ".join([message, *details]))
        self.status = status
        self.headers = dict(headers or {})
        self.body: Json = {
            "message": message,
            **({"errors": list(errors)} if errors else {}),
            "documentation_url": "https://docs.github.com/rest",
            "status": str(status),
        }


def not_found(message: str = "Not Found") -> Refused:
    return Refused(404, message)


def invalid(resource: str, message: str = "", *, field: str = "", code: str = "custom") -> Refused:
    error = {"resource": resource, "code": code, "field": field, "message": message}
    return Refused(422, "Validation Failed", [{key: value for key, value in error.items() if value}])


def unprocessable(reason: str) -> Refused:
    """The review routes give their reasons as plain strings."""
    return Refused(422, "Unprocessable Entity", [reason])
