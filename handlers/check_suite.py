"""GitHub's "Re-run all checks"."""

from gatecrew.handlers.check_run import RERUN, click
from gatecrew.handlers.payloads import Delivery, Identified
from gatecrew.handlers.registry import Answer, on


class CheckSuite(Identified):
    head_sha: str


class Rerequested(Delivery):
    check_suite: CheckSuite


@on("check_suite", "rerequested")
def rerun(delivery: Rerequested) -> Answer:
    return click(delivery, RERUN, delivery.check_suite.id, delivery.check_suite.head_sha)
