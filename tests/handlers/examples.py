"""The example payloads that Octokit publishes."""

import json
from functools import cache

from tests.packages import npm_package


@cache
def _index():
    return (npm_package("@octokit/webhooks-examples@7.6.1") / "api.github.com" / "index.json").read_bytes()


def examples():
    """Every example of every event, as (event, payload). Each call gives fresh copies."""
    return [(event["name"], payload) for event in json.loads(_index()) for payload in event["examples"]]
