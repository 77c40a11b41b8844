"""Deployments, and what a merge leaves for one to deploy."""

import pytest

from gatecrew.simulator import Simulator
from tests.simulator import contract


@pytest.fixture
def github(tmp_path):
    """Also hears `deployment`, which the App does not ask for."""
    with Simulator(tmp_path, events=["deployment", "deployment_status", "push"]) as github:
        yield github
    contract.check(github.requests, mistakes_allowed=True)
    contract.check_deliveries(github.deliveries)


def test_left_to_its_defaults_github_merges_or_refuses(repo, api, maintainer):
    old = repo.sha("main")
    maintainer.push("topic", {"topic.py": ""})
    maintainer.push("main", {"later.py": ""})
    repo.report_check("main", "lint", "failure")

    def ask(**fields):
        reply = api.post("deployments", json=fields)
        return reply.status_code, reply.json().get("message", "")

    assert ask(ref="topic") == (202, "Auto-merged main into topic on deployment.")
    assert "later.py" in repo.files("topic")
    assert ask(ref=old) == (409, f"Conflict merging main into {old}.")
    assert ask(ref="main") == (409, "Conflict: Commit status checks failed for main.")
    assert ask(ref="0" * 39 + "1")[0] == 422
    assert repo.deployments == []

    assert ask(ref="main", required_contexts=[])[0] == 201
    assert github_sent(repo, "deployment") == ["production"]


def github_sent(repo, event):
    return [each.payload["deployment"]["environment"] for each in repo.world.deliveries.of(event)]


def test_a_success_quietly_retires_earlier_ones_but_not_in_production(github, repo, api):
    made = [repo.deploy(repo.sha("main"), name) for name in ("staging", "production") * 2]

    assert [each.state for each in made] == ["inactive", "success", "success", "success"]
    assert github_sent(repo, "deployment_status") == ["staging", "production"] * 2

    statuses = f"deployments/{made[0].id}/statuses"
    assert api.post(statuses, json={"state": "success", "description": "x" * 141}).status_code == 422
    assert api.post(statuses, json={"state": "done"}).status_code == 422
    assert [each["state"] for each in api.get(statuses).json()] == ["inactive", "success"]

    github.clock.advance(91 * 24 * 3600)
    later = api.get(statuses, headers={"Authorization": f"Bearer {github.token(repo)}"})
    assert [each["state"] for each in later.json()] == ["inactive"]


def test_a_push_gives_each_commits_message(github, repo, maintainer):
    maintainer.push("main", {"cart.py": ""}, message='Revert "Add discounts"\n\nThis reverts commit abc1234.')

    (commit,) = github.deliveries.of("push")[-1].payload["commits"]
    assert commit["message"].endswith("This reverts commit abc1234.")
