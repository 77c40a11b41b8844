"""The server's own secrets, to be kept out of whatever it writes down."""

import os
import re
from collections.abc import Iterable
from urllib.parse import unquote

from gatecrew.evidence.secrets import REDACTED, redact

_SECRET_NAME = re.compile(r"(KEY|SECRET|TOKEN|TOKEN_BEDROCK|PASSWORD|HEADERS)$")
_PASSWORD = re.compile(r"://[^/@:\s]*:([^/\s]+)@|[?&]password=([^&\s]+)")
# Installation and user tokens, and the App's JWT.
_MINTED = re.compile(r"\bgh[opsur]_[\w.-]{16,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}")
_SHORTEST = 6


def in_environment() -> list[str]:
    """Read anew each time, since the set-up page adds to it."""
    known = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    for found in _PASSWORD.finditer(" ".join(os.environ.values())):
        known += [found[1] or found[2], unquote(found[1] or found[2])]
    return [value.strip() for value in known if len(value.strip()) >= _SHORTEST]


def scrubbed(text: str, known: Iterable[str]) -> str:
    return _MINTED.sub(REDACTED, redact(text, known))
