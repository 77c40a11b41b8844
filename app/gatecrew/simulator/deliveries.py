"""Signed webhook deliveries: sent once, in order, and kept on record."""

from __future__ import annotations

import hmac
import http.client
import itertools
import json
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from gatecrew.simulator.clock import Clock
from gatecrew.simulator.refusal import Json

_LARGEST = 25 * 1024 * 1024
_UNREACHABLE = "failed to connect to host"


@dataclass(eq=False, kw_only=True)
class Delivery:
    """One attempt. A redelivery is another, with the same GUID."""

    log: Deliveries = field(repr=False)
    id: int
    guid: str
    event: str
    action: str | None
    payload: Json = field(repr=False)
    redelivery: bool
    status: str | None = None
    """`OK`, or why it failed. None until it has been tried."""
    status_code: int = 0
    delivered_at: float = field(default=0, repr=False)
    duration: float = field(default=0, repr=False)

    def deliver(self) -> Delivery:
        """Send one that was held, and wait for the answer."""
        self._untried()
        self.log.send(self)
        self.log.settle()
        return self

    def drop(self) -> None:
        """Lose one that was held. GitHub lists it as failed, so the App can ask for it again."""
        self._untried()
        self.log.record(self, _UNREACHABLE, 502)

    def redeliver(self) -> Delivery:
        again = self.log.add(self.event, self.payload, repeats=self)
        self.log.settle()
        return again

    def _untried(self) -> None:
        if self.status is not None:
            raise ValueError(
                f"This delivery has been tried ({self.status}). Use redeliver() to send it again."
            )


class Deliveries:
    def __init__(self, app_id: int, clock: Clock, secret: str) -> None:
        self.url: str | None = None
        self.secret = secret
        self.timeout: float = 10
        self._app_id = app_id
        self._clock = clock
        self._ids = itertools.count(90_000_000_001)
        self._all: list[Delivery] = []
        self._holds: list[tuple[tuple[str, ...], list[Delivery]]] = []
        self._sender = ThreadPoolExecutor(1, "simulator-deliveries")

    def __iter__(self) -> Iterator[Delivery]:
        return iter(self._all.copy())

    def __len__(self) -> int:
        return len(self._all)

    def __getitem__(self, index: int) -> Delivery:
        return self._all[index]

    def of(self, *kinds: str) -> list[Delivery]:
        """Those of an event (`issues`) or of one action (`issues.labeled`)."""
        return [delivery for delivery in self if _is_of(delivery, kinds)]

    @property
    def failed(self) -> list[Delivery]:
        return [delivery for delivery in self if delivery.status not in (None, "OK")]

    @contextmanager
    def hold(self, *kinds: str) -> Iterator[list[Delivery]]:
        """Keep back what comes up within the block, until each is told to `deliver()` or `drop()`."""
        held: list[Delivery] = []
        self._holds.append((kinds, held))
        try:
            yield held
        finally:
            self._holds = [hold for hold in self._holds if hold[1] is not held]

    def settle(self) -> None:
        """Wait until all that is on its way has been answered, or has failed."""
        self._sender.submit(lambda: None).result()

    def add(self, event: str, payload: Json, repeats: Delivery | None = None) -> Delivery:
        delivery = Delivery(
            log=self,
            id=next(self._ids),
            guid=repeats.guid if repeats else str(uuid.uuid4()),
            event=event,
            action=payload.get("action"),
            payload=payload,
            redelivery=repeats is not None,
        )
        self._all.append(delivery)
        held = next((held for kinds, held in reversed(self._holds) if _is_of(delivery, kinds)), None)
        if held is None:
            self.send(delivery)
        else:
            held.append(delivery)
        return delivery

    def send(self, delivery: Delivery) -> None:
        if self.url:
            self._sender.submit(self._post, delivery, self.url)

    def record(self, delivery: Delivery, status: str, code: int) -> None:
        delivery.delivered_at, delivery.status_code, delivery.status = self._clock.now(), code, status

    def close(self) -> None:
        self.url = None
        self._sender.shutdown(cancel_futures=True)

    def headers(self, delivery: Delivery) -> dict[str, str]:
        signature = hmac.new(self.secret.encode(), _body(delivery), "sha256").hexdigest()
        return {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/0000000",
            "X-GitHub-Delivery": delivery.guid,
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Hook-ID": "1",
            "X-GitHub-Hook-Installation-Target-ID": str(self._app_id),
            "X-GitHub-Hook-Installation-Target-Type": "integration",
            "X-Hub-Signature-256": f"sha256={signature}",
        }

    def _post(self, delivery: Delivery, url: str) -> None:
        body, target, started = _body(delivery), urlsplit(url), time.monotonic()
        if len(body) > _LARGEST:
            return
        try:
            with closing(http.client.HTTPConnection(target.netloc, timeout=self.timeout)) as connection:
                connection.request("POST", target.path or "/", body, self.headers(delivery))
                with connection.getresponse() as response:
                    code = response.status
                    response.read()
            status = "OK" if 200 <= code < 300 else f"Invalid HTTP Response: {code}"
        except TimeoutError:
            status, code = "timed out", 504
        except (OSError, http.client.HTTPException):
            status, code = _UNREACHABLE, 502
        delivery.duration = round(time.monotonic() - started, 2)
        self.record(delivery, status, code)


def _body(delivery: Delivery) -> bytes:
    return json.dumps(delivery.payload, ensure_ascii=False, separators=(",", ":")).encode()


def _is_of(delivery: Delivery, kinds: tuple[str, ...]) -> bool:
    return not kinds or delivery.event in kinds or f"{delivery.event}.{delivery.action}" in kinds
