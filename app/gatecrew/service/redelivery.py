"""GitHub never sends a failed delivery again by itself, so we look for those and ask."""

import time
from collections.abc import Sequence

import structlog

from gatecrew.github.client import GitHubApp
from gatecrew.github.errors import GitHubError, is_refusal
from gatecrew.github.models import Delivery
from gatecrew.handlers.registry import HANDLERS
from gatecrew.store.inbox import Inbox

# Deliveries are listed when they end, and our clock is not GitHub's.
_OVERLAP_SECONDS = 600
_AT_ONCE = 200
# Sending these again would change nothing.
_REFUSED_FOR_GOOD = (400, 413)
log = structlog.get_logger()


async def ask_again(app: GitHubApp, inbox: Inbox) -> None:
    """One that fails again is listed again, so the next look finds it."""
    began, (born, looked) = time.time(), await inbox.watched()
    # What failed before this database existed may have been dealt with since, in one that was lost.
    listed = await app.deliveries(since=max(born, looked - _OVERLAP_SECONDS))
    wanted = missed(listed)
    for delivery in wanted[:_AT_ONCE]:
        try:
            await app.redeliver(delivery.id)
        except GitHubError as error:
            if not is_refusal(error):
                raise
            log.warning("GitHub will not send a delivery again", guid=delivery.guid, cause=str(error))
    if wanted:
        log.info("asked for missed deliveries", missed=len(wanted), asked=min(len(wanted), _AT_ONCE))
    if len(wanted) <= _AT_ONCE:
        await inbox.watched_until(began)


def missed(listed: Sequence[Delivery]) -> list[Delivery]:
    """The last attempt at each one that never arrived, oldest first. `listed` is newest first."""
    arrived = {delivery.guid for delivery in listed if delivery.status == "OK"}
    tried = {delivery.guid: delivery for delivery in reversed(listed) if _matters(delivery)}
    return [delivery for guid, delivery in tried.items() if guid not in arrived]


def _matters(delivery: Delivery) -> bool:
    return (delivery.event, delivery.action) in HANDLERS and delivery.status_code not in _REFUSED_FOR_GOOD
