"""Deployments, merge commits, and the App's own issues."""

import pytest

from gatecrew.github.errors import GitHubError, Uncertain, is_refusal


def deploy(api, sha, key, environment="staging", rollback=False):
    return api.create_deployment(sha, environment, key, "Ship it", production=False, rollback=rollback)


async def test_an_old_commit_with_a_red_check_is_deployed_as_it_is(github, repo, api, maintainer):
    old = repo.sha(repo.default_branch)
    repo.report_check(old, "lint", "failure")
    maintainer.push(repo.default_branch, {"later.py": ""})

    made = await deploy(api, old, "one", rollback=True)

    (there,) = repo.deployments
    assert (made.sha, made.key, made.creator) == (old, "one", github.bot_login)
    assert there.payload == {"gatecrew": "one", "rollback": True}
    assert await api.deployment_state(made.id) is None

    async def reported(*states):
        for state in states:
            repo.report_deployment(there, state, "Said so")
        status = await api.deployment_state(made.id)
        return status.state, status.succeeded

    assert await reported("in_progress") == ("in_progress", False)
    assert await reported("success") == ("success", True)
    other = repo.deploy(repo.sha(repo.default_branch), "staging")
    assert await reported() == ("inactive", True)
    assert await reported("failure", "inactive") == ("inactive", False)

    assert [(each.id, each.key) for each in await api.deployments()] == [(other.id, ""), (made.id, "one")]
    assert [each.id for each in await api.deployments(limit=1)] == [other.id]
    assert await api.deployments(sha=old, environment="staging") == (made,)
    assert await api.deployments(environment="production") == ()


async def test_a_lost_answer_is_not_asked_for_twice_and_a_merge_is_no_deployment(github, repo, api):
    sha = repo.sha(repo.default_branch)
    github.fail("POST", "/deployments", 502, landed=True)
    with pytest.raises(Uncertain):
        await deploy(api, sha, "one")
    assert [each.key for each in await api.deployments(sha=sha)] == ["one"]

    github.fail("POST", "/deployments", 202)
    with pytest.raises(GitHubError, match="made no deployment") as raised:
        await deploy(api, sha, "two")
    assert is_refusal(raised.value)

    for payload in ("text", {"gatecrew": 7}):
        repo.deployments[0].payload = payload
        assert [each.key for each in await api.deployments()] == [""]


async def test_every_way_of_merging_names_where_it_left_the_base(repo, api, maintainer):
    for method in ("merge", "squash", "rebase", "queue"):
        maintainer.push(method, {f"{method}-1.py": ""})
        maintainer.push(method, {f"{method}-2.py": ""})
        pull = maintainer.open_pull(method)
        if method == "queue":
            repo.protect(queue=True)
            maintainer.enqueue(pull)
        else:
            maintainer.merge(pull, method)

        read = await api.pull(pull.number)
        assert (read.merged, read.merge_commit_sha, read.commits) == (True, repo.sha(pull.base), 2)


async def test_the_app_finds_and_updates_its_own_issues(github, repo, api, maintainer, issue):
    first, second = [await api.create_issue(title, "Old") for title in ("First", "Second")]
    maintainer.push("topic", {"topic.py": ""})
    await api.create_pull("topic", repo.default_branch, "Not an issue", "")

    await api.update_issue(first.number, state="closed")
    await api.update_issue(second.number, body="")

    found = [(each.title, each.state, each.body) for each in await api.own_issues(github.bot_login)]
    assert found == [("Second", "open", ""), ("First", "closed", "Old")]
