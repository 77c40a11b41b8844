"""Where the log goes, and what is kept out of it."""

import logging
import os
import re
import sys
from typing import TextIO
from urllib.parse import unquote

import structlog
from structlog.typing import EventDict, Processor

_SECRET_NAME = re.compile(r"(KEY|SECRET|TOKEN|PASSWORD|HEADERS)$")
_PASSWORD = re.compile(r"://[^/@:\s]*:([^/\s]+)@|[?&]password=([^&\s]+)")
# Installation and user tokens, and the App's JWT.
_MINTED = re.compile(r"\bgh[opsur]_[\w.-]{16,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}")
_SHORTEST = 6


def to_terminal(level: int = logging.INFO, stream: TextIO | None = None, *, as_json: bool = False) -> None:
    """Libraries' warnings go the same way."""
    dated: list[Processor] = [structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    rendered: list[Processor] = [
        # Plain, since a richer traceback shows local variables, and some of those are keys.
        structlog.processors.format_exc_info,
        _redacted,
        structlog.processors.JSONRenderer()
        if as_json
        else structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback),
    ]
    structlog.configure(
        processors=[*dated, *rendered],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(stream or sys.stderr),
    )
    handler, formatter = logging.StreamHandler(stream or sys.stderr), structlog.stdlib.ProcessorFormatter
    handler.setFormatter(formatter(processors=[*dated, formatter.remove_processors_meta, *rendered]))
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    # DBOS adds a handler of its own to a logger that has none.
    logging.getLogger("dbos").addHandler(logging.NullHandler())


def _redacted(_logger: object, _level: str, event: EventDict) -> EventDict:
    """The environment is read each time, since the set-up page adds to it."""
    from gatecrew.evidence.secrets import REDACTED, redact

    known = [value for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    for found in _PASSWORD.finditer(" ".join(os.environ.values())):
        known += [found[1] or found[2], unquote(found[1] or found[2])]
    known = [value.strip() for value in known if len(value.strip()) >= _SHORTEST]
    return {
        name: value if isinstance(value, int | float) else _MINTED.sub(REDACTED, redact(str(value), known))
        for name, value in event.items()
    }
