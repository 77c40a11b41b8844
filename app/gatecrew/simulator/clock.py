"""The simulator's time, and how it maps to the real time of the App under test."""

import threading
import time
from datetime import UTC, datetime


class Clock:
    """Two readings. `advance` moves both; `speed` moves only the one that limits and tokens run on.

    Timestamps ignore the speed, or a rule such as "within 30 s" would depend on how busy the machine is.
    """

    def __init__(self, speed: float = 1) -> None:
        if speed <= 0:
            raise ValueError(f"A clock's speed must be above 0, not {speed}.")
        self.speed = speed
        self._started = time.monotonic()
        self._skipped = 0.0
        self._lock = threading.Lock()

    def advance(self, seconds: float) -> None:
        if seconds < 0:
            raise ValueError("The clock only goes forward.")
        with self._lock:
            self._skipped += seconds

    def now(self) -> float:
        """What `created_at` and its like say: real time, plus all that was skipped."""
        return time.time() + self._skipped

    def elapsed(self) -> float:
        """The seconds that tokens and rate limits have lived through."""
        return (time.monotonic() - self._started) * self.speed + self._skipped

    def real_wait(self, deadline: float) -> float:
        """The real seconds until `elapsed()` reaches the deadline."""
        return max(0.0, deadline - self.elapsed()) / self.speed

    def real_time(self, deadline: float) -> float:
        """What `now()` will say then."""
        return self.now() + self.real_wait(deadline)


def stamp(moment: float | None) -> str | None:
    """GitHub's timestamps are in whole seconds."""
    return None if moment is None else datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
