"""Logs what went wrong."""

import structlog

from gatecrew.pipeline.value import Problem
from gatecrew.store.engines import cause_of, is_outage

log = structlog.get_logger()


def report(what: str, error: Exception, **about: str) -> None:
    """Only what nobody foresaw gets a traceback."""
    if isinstance(error, Problem) or is_outage(error):
        log.warning(what, cause=cause_of(error), **about)
    else:
        log.error(what, exc_info=error, **about)
