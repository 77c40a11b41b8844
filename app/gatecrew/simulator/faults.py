"""A story's say in how a request is served: fail it, or run some code just before or after."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from gatecrew.simulator.exchange import Exchange, Reply

Action = Callable[[Exchange], object]


@dataclass(eq=False)
class Trap:
    method: str
    pattern: str
    containing: str
    late: bool
    """Whether it springs once the request has been carried out, with the reply still unsent."""
    effect: Reply | Action
    times: float
    skip: int
    when: Callable[[], bool] = lambda: True
    caught: list[Exchange] = field(default_factory=list)
    _sprung: threading.Event = field(default_factory=threading.Event, repr=False)

    @property
    def sprung(self) -> bool:
        return self._sprung.is_set()

    def wait(self, timeout: float = 60) -> Exchange:
        """The first request that it caught, once its code has run."""
        if not self._sprung.wait(timeout):
            raise TimeoutError(f"No {self.method} request matched {self.pattern!r} within {timeout} s.")
        return self.caught[0]

    def remove(self) -> None:
        self.times = 0

    def takes(self, exchange: Exchange) -> bool:
        if len(self.caught) >= self.times or not exchange.matches(self.method, self.pattern, self.containing):
            return False
        if not self.when():
            return False
        self.skip -= 1
        if self.skip < 0:
            self.caught.append(exchange)
        return self.skip < 0

    def spring(self, exchange: Exchange) -> Reply | None:
        try:
            if isinstance(self.effect, Reply):
                exchange.injected = True
                return self.effect
            self.effect(exchange)
            return None
        finally:
            self._sprung.set()


class Traps:
    def __init__(self) -> None:
        self._traps: list[Trap] = []
        self._lock = threading.Lock()

    def set(self, trap: Trap) -> Trap:
        with self._lock:
            self._traps.append(trap)
        return trap

    def spring(self, exchange: Exchange, *, late: bool) -> Reply | None:
        """The first fault ends it, so two set for one route fail two requests."""
        for trap in self._traps.copy():
            with self._lock:
                taken = trap.late == late and trap.takes(exchange)
            if taken and (fault := trap.spring(exchange)):
                return fault
        return None
