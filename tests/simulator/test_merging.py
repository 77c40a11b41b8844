"""Forks, required reviews, updates from the base, and the merge queue."""

import pytest

from gatecrew.simulator import Refused
from tests.simulator.conftest import CART


def proposal(person, name, files=None):
    person.push(name, files or {f"{name}.py": name})
    return person.open_pull(name)


def test_a_strangers_fork_reaches_a_merge(github, repo, maintainer, api, git):
    stranger = repo.person("stranger", None)
    stranger.push_to_fork("main", {"cart.py": "mine\n"})
    pull = stranger.open_pull("main", fork=True)
    sha = stranger.push(pull, {"till.py": ""})
    with pytest.raises(Refused, match="needs the write role"):
        repo.person("reader", "read").push(pull, {"till.py": "no"})

    assert (repo.branches, repo.read("main", "cart.py"), github.deliveries.of("push")) == (["main"], CART, [])
    head = github.deliveries.of("pull_request.synchronize")[0].payload["pull_request"]["head"]
    assert (head["label"], head["sha"], head["repo"]["fork"]) == ("stranger:main", sha, True)
    assert api.get("pulls?head=acme:main").json() == []
    assert f"{sha}\trefs/pull/1/head" in git("ls-remote", "origin")
    git("fetch", "origin", "refs/pull/1/head")
    assert git("show", "FETCH_HEAD:cart.py") == "mine"

    api.post("check-runs", json={"name": "verdict", "head_sha": sha, "conclusion": "failure"})
    maintainer.rerun_all(pull)
    suite = github.deliveries.of("check_suite.rerequested")[0].payload["check_suite"]
    assert (suite["head_sha"], suite["head_branch"], suite["pull_requests"]) == (sha, None, [])
    assert github.deliveries.of("check_run")[0].payload["check_run"]["pull_requests"] == []

    maintainer.merge(pull)
    pushed = github.deliveries.of("push")[0].payload["head_commit"]
    assert (pushed["added"], pushed["modified"]) == (["till.py"], ["cart.py"])


def test_an_approval_is_of_the_diff(github, repo, maintainer, pull):
    admin, ahead = repo.person("admin", "admin"), proposal(maintainer, "top", {"cart.py": f"top\n{CART}"})
    maintainer.merge(ahead)
    repo.protect(approvals=1, dismiss_stale=True, resolved_threads=True)
    with pytest.raises(Refused, match="through a pull request"):
        admin.push("main", {"cart.py": ""})
    with pytest.raises(Refused, match="your own pull request"):
        maintainer.review(pull, event="APPROVE")

    first = admin.review(pull, event="APPROVE")
    maintainer.update_branch(pull)
    assert first.state == "APPROVED"
    old = pull.head_sha
    maintainer.push(pull, {"till.py": ""})
    assert first.state == "DISMISSED"
    assert github.deliveries[-1].action == "dismissed"

    admin.review(pull, event="APPROVE", commit=old)
    repo.person("reader", "read").review(pull, event="APPROVE")
    with pytest.raises(Refused, match="At least 1 approving review"):
        maintainer.merge(pull)
    admin.review(pull, event="APPROVE")
    objection = repo.person("writer").review(pull, "No", "REQUEST_CHANGES", comments={("cart.py", 6): "Why?"})
    with pytest.raises(Refused, match="Changes were requested"):
        maintainer.merge(pull)
    admin.dismiss(objection)
    with pytest.raises(Refused, match="must be resolved"):
        maintainer.merge(pull)
    maintainer.resolve(pull.threads[0])
    maintainer.merge(pull)


def test_a_rebase_makes_each_commit_again_and_a_conflict_stops_all(repo, maintainer, pull):
    maintainer.push(pull, {"till.py": ""}, "Add a till")
    rival = proposal(maintainer, "rival", {"cart.py": CART.replace("line 5\n", "V\n")})
    maintainer.push("main", {"README.md": "New"}, "Reword")
    maintainer.update_branch(pull, rebase=True)
    assert [len(commit.parents) for commit in repo.commits(pull)] == [1, 1]
    maintainer.push("main", {"LICENSE": ""}, "License")

    maintainer.merge(pull, "rebase")

    history = [(commit.message, *commit.changes) for commit in repo.commits("main")[:3]]
    assert history == [("Add a till", "till.py"), ("Change some files", "cart.py"), ("License", "LICENSE")]
    for act in (maintainer.merge, maintainer.update_branch, lambda it: maintainer.update_branch(it, True)):
        with pytest.raises(Refused, match="conflict"):
            act(rival)


def test_a_suggestion_lands_on_its_line_wherever_that_has_moved(repo, maintainer):
    pull = proposal(maintainer, "till", {"till.py": "a\r\nb\r\nc\r\n"})
    comments = {("till.py", 2): "So:\r\n```suggestion\r\nB\r\n```", ("till.py", 3): "```suggestion\nC\n```"}
    kept, stale = repo.person("reader", "read").review(pull, comments=comments).comments
    maintainer.push(pull, {"till.py": "top\r\na\r\nb\r\n"})

    maintainer.apply_suggestion(kept)

    assert (repo.read(pull, "till.py"), kept.thread.resolved) == ("top\r\na\r\nB\r\n", True)
    with pytest.raises(Refused, match="outdated"):
        maintainer.apply_suggestion(stale)


def test_the_queue_merges_in_order_and_rebuilds_behind_a_failure(github, repo, maintainer, api):
    repo.protect(required_checks=["test"], queue=True)
    pulls = one, two, three = [proposal(maintainer, name) for name in ("one", "two", "three")]
    with pytest.raises(Refused, match='"test" is expected'):
        maintainer.enqueue(one)
    for pull in pulls:
        repo.report_check(pull, "test", "success")
    with pytest.raises(Refused, match="through the merge queue"):
        maintainer.merge(one)
    first, second, third = map(maintainer.enqueue, pulls)
    assert repo.refs[third.ref] == third.sha and "two.py" in repo.files(third.sha)
    with pytest.raises(Refused, match="read-only"):
        maintainer.push(first.ref.removeprefix("refs/heads/"), {"a": ""})

    repo.report_check(third.sha, "test", "success")
    repo.report_check(second.sha, "test", "failure")
    assert (repo.queue, third.check("test")) == ([first, third], None)
    repo.report_check(third.sha, "test", "success")
    assert not three.merged
    api.post("check-runs", json={"name": "test", "head_sha": first.sha, "conclusion": "success"})

    assert ([pull.merged for pull in pulls], repo.sha("main")) == ([True, False, True], third.sha)
    assert "two.py" not in repo.files("main")
    reasons = [each.payload["reason"] for each in github.deliveries.of("merge_group.destroyed")]
    assert reasons == ["dequeued", "invalidated", "merged", "merged"]

    left = maintainer.enqueue(two).sha
    maintainer.dequeue(two)
    assert maintainer.enqueue(two).sha != left
    maintainer.push(two, {"two.py": "again"})
    assert repo.queue == [] and not any("queue" in branch for branch in repo.branches)


def test_a_transfer_redirects_and_an_archive_is_read_only(github, repo, maintainer, issue, connect):
    former = repo.installation
    repo.transfer("store")
    [told] = github.deliveries.of("repository.transferred")
    assert told.payload["installation"]["id"] == repo.installation.id != former.id
    api = connect(github.token(repo), "/repos")
    assert api.get("acme/shop").status_code == 301

    repo.archive()
    assert api.post("store/shop/issues/1/comments", json={"body": "Hello"}).status_code == 403
    with pytest.raises(Refused, match="archived"):
        maintainer.comment(issue, "Hello")


def test_graphql_refuses_a_connection_with_no_bound_or_too_high_a_one(github, repo, pull, api, connect):
    node, client = api.get("pulls/1").json()["node_id"], connect(github.token(repo))
    for bound, kind in (("", "MISSING_PAGINATION_BOUNDARIES"), ("(first: 101)", "EXCESSIVE_PAGINATION")):
        threads = f"reviewThreads{bound} {{ nodes {{ id }} }}"
        query = f'{{ node(id: "{node}") {{ ... on PullRequest {{ {threads} }} }} }}'
        assert client.post("/graphql", json={"query": query}).json()["errors"][0]["type"] == kind
