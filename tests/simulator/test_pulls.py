import pytest

from gatecrew.simulator import Refused

READY = """
mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } }
}
"""
DRAFT = """
mutation Draft($input: ConvertPullRequestToDraftInput!) {
  convertPullRequestToDraft(input: $input) { clientMutationId }
}
"""


def reason(response):
    assert response.status_code == 422
    [error] = response.json()["errors"]
    return error if isinstance(error, str) else error.get("message", error["code"])


def open_pull(api, head, **more):
    return api.post("pulls", json={"title": "Change", "head": head, "base": "main", **more})


def test_a_pull_request_needs_commits_and_is_opened_once(repo, maintainer, pull, api):
    maintainer.force_push("same", "main")

    assert reason(open_pull(api, "same")) == "No commits between main and same"
    assert reason(open_pull(api, "acme:discounts")) == "A pull request already exists for acme:discounts."
    assert reason(open_pull(api, "missing")) == "invalid"
    api.patch(f"pulls/{pull.number}", json={"state": "closed"})
    assert open_pull(api, "discounts").json()["additions"] == 2
    assert "already exists" in reason(api.patch(f"pulls/{pull.number}", json={"state": "open"}))


def test_where_drafts_are_unavailable(github, connect):
    repo = github.create_repository("acme/vault", files={"a": ""}, private=True, drafts=False)
    repo.person("maintainer").push("new", {"b": ""})
    api = connect(github.token(repo), "/repos/acme/vault")

    assert "Draft pull requests are not supported" in reason(open_pull(api, "new", draft=True))
    assert open_pull(api, "new").status_code == 201


def test_only_graphql_turns_a_draft(github, repo, maintainer, api, connect):
    maintainer.push("new", {"b": ""})
    node = open_pull(api, "new", draft=True).json()["node_id"]
    [pull] = repo.pulls

    def mutate(query, variables, permissions=None):
        reply = connect(github.token(repo, permissions)).post(
            "/graphql", json={"query": query, "variables": variables}
        )
        assert reply.status_code == 200
        return reply.json()

    assert mutate(READY, {"id": node}, {"pull_requests": "write"})["errors"][0]["type"] == "FORBIDDEN"
    assert mutate(READY, {"id": "PR_0"})["errors"][0]["type"] == "NOT_FOUND"
    with pytest.raises(Refused, match="still a draft"):
        maintainer.merge(pull)

    assert mutate(READY, {"id": node}) == {
        "data": {"markPullRequestReadyForReview": {"pullRequest": {"isDraft": False}}}
    }
    assert not pull.draft
    mutate(DRAFT, {"input": {"pullRequestId": node}})
    assert pull.draft
    assert [each.action for each in github.deliveries.of("pull_request")][1:] == [
        "ready_for_review",
        "converted_to_draft",
    ]


def test_finding_pull_requests(repo, maintainer, pull, api):
    first = pull.head_sha
    maintainer.push("stacked", {"b": ""}, start="discounts")
    stacked = maintainer.open_pull("stacked")

    def numbers(path):
        return [each["number"] for each in api.get(path).json()]

    assert numbers("pulls?head=acme:discounts") == [pull.number]
    assert numbers("pulls?head=discounts") == [stacked.number, pull.number]
    assert numbers(f"commits/{first}/pulls") == [pull.number, stacked.number]
    maintainer.retarget(stacked, "discounts")
    assert numbers(f"commits/{first}/pulls") == numbers("pulls?base=main") == [pull.number]
    maintainer.delete_branch(stacked)
    assert numbers("pulls?state=closed") == [stacked.number]


def test_mergeability_is_unknown_at_first(maintainer, pull, api):
    def mergeable():
        return api.get(f"pulls/{pull.number}").json()["mergeable"]

    assert [mergeable(), mergeable()] == [None, True]
    maintainer.push("main", {"cart.py": "other\n"})
    assert [mergeable(), mergeable()] == [None, False]
    with pytest.raises(Refused, match="merge conflicts"):
        maintainer.merge(pull)


def test_the_api_version_decides_the_fields(pull, api):
    def get(version):
        return api.get(f"pulls/{pull.number}", headers={"X-GitHub-Api-Version": version})

    assert "merge_commit_sha" in get("2022-11-28").json()
    assert "merge_commit_sha" not in get("2026-03-10").json()
    assert get("2020-01-01").status_code == 400


def test_merging_names_the_head_and_closes_issues(github, repo, maintainer, pull, api):
    by_body, by_commit, quoted, foreign = (maintainer.open_issue("Issue") for _ in range(4))
    body = f"Closes: #{by_body.number}, `fixes #{quoted.number}`, fixes rival/shop#{foreign.number}"
    maintainer.edit_issue(pull, body=body)
    stale = pull.head_sha
    maintainer.push(pull, {"b": "b"}, f"Resolved acme/shop#{by_commit.number}")
    maintainer.push("main", {"c": "c"})

    assert api.put(f"pulls/{pull.number}/merge", json={"sha": stale}).status_code == 409
    assert by_commit.state == "open"
    sha = api.put(f"pulls/{pull.number}/merge", json={"sha": pull.head_sha}).json()["sha"]

    assert pull.merged and repo.sha("main") == sha and {"b", "c"} < set(repo.files("main"))
    assert [each.state for each in repo.issues] == ["closed", "closed", "open", "open"]
    [closed] = github.deliveries.of("pull_request.closed")
    assert closed.payload["pull_request"]["merged"]
    assert api.put(f"pulls/{pull.number}/merge").status_code == 405


def test_merging_elsewhere_closes_nothing(repo, maintainer, issue):
    maintainer.force_push("next", "main")
    maintainer.push("new", {"a": ""}, "Fixes #1")

    maintainer.merge(maintainer.open_pull("new", "next", body="Fixes #1"), "squash")

    assert issue.state == "open" and len(repo.commits("next")[0].parents) == 1


def test_a_force_push_is_announced_as_one(github, repo, maintainer, pull):
    kept = pull.head_sha
    maintainer.push(pull, {"mistake": ""})
    maintainer.force_push(pull, kept)

    assert pull.head_sha == kept and "mistake" not in repo.files(pull)
    assert github.deliveries.of("push")[-1].payload["forced"]


def review(api, pull, *comments, **more):
    inline = [{"path": "cart.py", "body": "Why?", **each} for each in comments]
    return api.post(f"pulls/{pull.number}/reviews", json={"body": "Notes", "comments": inline, **more})


def test_one_comment_off_the_diff_fails_the_whole_review(github, pull, api):
    def attempt(**miss):
        return reason(review(api, pull, {"line": 5}, miss, event="COMMENT"))

    assert attempt(line=9) == "Line could not be resolved"
    assert attempt(line=1, path="README.md") == "Path could not be resolved"
    assert "same hunk" in attempt(start_line=5, line=30)
    assert "precede" in attempt(start_line=5, line=5)
    assert pull.reviews == pull.review_comments == []

    made = review(
        api, pull, {"start_line": 2, "line": 8}, {"line": 30, "side": "LEFT"}, event="COMMENT"
    ).json()

    comments = api.get(f"pulls/{pull.number}/reviews/{made['id']}/comments").json()
    assert comments[1]["diff_hunk"].endswith("\n-line 30")
    assert len(github.deliveries.of("pull_request_review_comment")) == 2


def test_a_renamed_file_shows_only_what_changed(repo, maintainer, api):
    maintainer.push("moved", {"cart.py": None, "basket.py": repo.read("main", "cart.py") + "more\n"})
    pull = maintainer.open_pull("moved")

    assert review(api, pull, {"path": "basket.py", "line": 1}, event="COMMENT").status_code == 422
    assert review(api, pull, {"path": "basket.py", "line": 41}, event="COMMENT").status_code == 200


def test_the_app_cannot_judge_its_own_pull_request(repo, maintainer, api):
    maintainer.push("new", {"b": ""})
    open_pull(api, "new")
    [pull] = repo.pulls

    assert "approve your own" in reason(review(api, pull, event="APPROVE"))
    assert "request changes on your own" in reason(review(api, pull, event="REQUEST_CHANGES"))
    assert maintainer.review(pull, event="APPROVE").state == "APPROVED"


def test_a_review_without_an_event_stays_pending(github, repo, maintainer, pull, api):
    earlier = pull.head_sha
    maintainer.push(pull, {"b": ""})
    assert "not part of" in reason(review(api, pull, commit_id=repo.sha("main")))

    pending = review(api, pull, commit_id=earlier).json()

    assert "one pending review" in reason(review(api, pull))
    assert (pending["state"], github.deliveries.of("pull_request_review")) == ("PENDING", [])
    api.post(f"pulls/{pull.number}/reviews/{pending['id']}/events", json={"event": "COMMENT"})
    [listed] = api.get(f"pulls/{pull.number}/reviews").json()
    assert (listed["state"], listed["commit_id"]) == ("COMMENTED", earlier)


def test_inline_threads(maintainer, pull, api):
    [question] = maintainer.review(pull, comments={("cart.py", 5): "/ask why?"}).comments
    single = {"body": "Note", "commit_id": pull.head_sha, "path": "cart.py"}

    api.post(f"pulls/comments/{question.id}/reactions", json={"content": "eyes"})
    answer = api.post(f"pulls/{pull.number}/comments/{question.id}/replies", json={"body": "Because."}).json()
    api.patch(f"pulls/comments/{answer['id']}", json={"body": "Since."})
    assert api.post(f"pulls/{pull.number}/comments", json=single | {"line": 20}).status_code == 422
    api.post(f"pulls/{pull.number}/comments", json=single | {"line": 30})

    assert (question.reactions, answer["in_reply_to_id"]) == (["eyes"], question.id)
    assert [each["body"] for each in api.get(f"pulls/{pull.number}/comments").json()] == [
        "/ask why?",
        "Since.",
        "Note",
    ]
    maintainer.delete_comment(question)
    assert api.get(f"pulls/comments/{question.id}").status_code == 404
