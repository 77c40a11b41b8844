"""Keeps one installation within GitHub's rate limits."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count

# GitHub's limits on writes, as (writes, seconds).
_LIMITS = ((80, 60), (500, 3600))
# Ordinary writes leave a tenth of each limit, so that a check can turn red even in a busy hour.
_ORDINARY_SHARE = 0.9


class Pacer:
    """Lets writes through one at a time, urgent ones first, and holds all calls when told to wait."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._written: deque[float] = deque(maxlen=max(writes for writes, _ in _LIMITS))
        self._held_until = 0.0
        self._busy = False
        self._waiting: set[tuple[bool, int]] = set()
        self._arrivals = count()
        self._changed = asyncio.Event()

    def hold(self, seconds: float) -> None:
        self._held_until = max(self._held_until, _now() + seconds)

    @asynccontextmanager
    async def read(self) -> AsyncIterator[None]:
        while (wait := self._held_until - _now()) > 0:  # noqa: ASYNC110 (the hold can grow meanwhile)
            await asyncio.sleep(wait)
        yield

    @asynccontextmanager
    async def write(self, urgent: bool) -> AsyncIterator[None]:
        await self._turn(urgent)
        self._busy = True
        try:
            yield
        finally:
            self._busy = False
            self._written.append(_now())
            self._wake()

    async def _turn(self, urgent: bool) -> None:
        # Nobody takes the turn while they wait, so an urgent write can pass until the last moment.
        place = (not urgent, next(self._arrivals))
        self._waiting.add(place)
        try:
            while True:
                wait = None if self._busy or place != min(self._waiting) else self._due(urgent) - _now()
                if wait is not None and wait <= 0:
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await self._changed.wait()
        finally:
            self._waiting.remove(place)
            self._wake()

    def _due(self, urgent: bool) -> float:
        share = 1 if urgent else _ORDINARY_SHARE
        limits = [(int(writes * share), seconds * min(self._interval, 1)) for writes, seconds in _LIMITS]
        due = (
            self._written[-writes] + seconds
            for writes, seconds in [(1, self._interval), *limits]
            if len(self._written) >= writes
        )
        return max([self._held_until, *due])

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


def _now() -> float:
    return asyncio.get_running_loop().time()
