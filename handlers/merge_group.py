"""A merge queue builds a group of pull requests, or is done with one."""

from gatecrew.handlers.payloads import InRepository, Payload
from gatecrew.handlers.registry import Answer, on
from gatecrew.pipeline.intents import Changed, Queued


class Group(Payload):
    head_sha: str
    head_ref: str
    base_ref: str


class Grouped(InRepository):
    merge_group: Group


@on("merge_group", "checks_requested")
def queued(delivery: Grouped) -> Answer:
    group = delivery.merge_group
    branch, base = (ref.removeprefix("refs/heads/") for ref in (group.head_ref, group.base_ref))
    return [Queued(branch=branch, commit=group.head_sha, base_branch=base)]


@on("merge_group", "destroyed")
def destroyed(delivery: Grouped) -> Answer:
    return [Changed(commit=delivery.merge_group.head_sha)]
