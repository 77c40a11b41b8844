"""The end of another App's check, and the buttons on our own."""

from datetime import UTC, datetime

from gatecrew.handlers.payloads import Delivery, Identified, Payload
from gatecrew.handlers.registry import Answer, on
from gatecrew.pipeline.intents import Changed, Clicked, Source
from gatecrew.pipeline.names import CHECK_PREFIX

RERUN = "rerun"


class CheckRun(Identified):
    name: str
    head_sha: str
    external_id: str | None = None
    conclusion: str | None = None


class Button(Payload):
    identifier: str = RERUN


class Completed(Delivery):
    check_run: CheckRun


@on("check_run", "completed")
def completed(delivery: Completed) -> Answer:
    if delivery.check_run.name.startswith(CHECK_PREFIX):
        return "One of gatecrew's own checks asks for nothing."
    failed = delivery.check_run.conclusion in ("failure", "timed_out")
    return [
        Changed(
            commit=delivery.check_run.head_sha,
            sender=delivery.sender.login,
            ci="failed" if failed else "ended",
        )
    ]


class Pressed(Completed):
    requested_action: Button | None = None


@on("check_run", "rerequested", "requested_action")
def pressed(delivery: Pressed) -> Answer:
    check = delivery.check_run
    if not check.name.startswith(CHECK_PREFIX):
        return "The check is not one of gatecrew's."
    run, _, about = (check.external_id or "").partition("/")
    name = check.name.removeprefix(CHECK_PREFIX)
    gate = int(about) if name == "verdict" and about.isascii() and about.isdigit() and len(about) < 10 else 0
    button = (delivery.requested_action or Button()).identifier
    return click(delivery, button, check.id, check.head_sha, check=name, run=run, gate=gate)


def click(
    delivery: Delivery, button: str, id: int, commit: str, *, check: str = "", run: str = "", gate: int = 0
) -> Answer:
    if delivery.sender.is_bot:
        return "A bot's click asks for nothing."
    # GitHub does not date a click. It is tied to its commit and its gate instead.
    source = Source(kind="button", id=id, at=datetime.max.replace(tzinfo=UTC), commit=commit, gate=gate)
    return [Clicked(sender=delivery.sender.login, button=button, check=check, run=run, source=source)]
