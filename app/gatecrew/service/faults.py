"""Logs what went wrong, and says when to try again."""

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


def back_off(failures: int) -> float:
    return float(min(2 ** min(failures, 6), 60))
