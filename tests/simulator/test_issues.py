from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecrew.simulator import prose
from gatecrew.simulator.rules import issues


def test_an_issue_opened_with_labels_announces_each(github, repo):
    repo.person("reader", "read", member=True).open_issue("Hello", labels=["bug", "gatecrew"])

    payloads = [each.payload for each in github.deliveries.of("issues")]
    assert [(each["action"], each.get("label", {}).get("name")) for each in payloads] == [
        ("opened", None),
        ("labeled", "bug"),
        ("labeled", "gatecrew"),
    ]
    assert len(payloads[0]["issue"]["labels"]) == 2
    assert payloads[0]["issue"]["author_association"] == "MEMBER"


def test_a_payload_keeps_the_text_as_it_was(github, maintainer, issue, api):
    maintainer.label(issue, "gatecrew")
    maintainer.edit_issue(issue, title="Other", body="Something else.")
    maintainer.close(issue)
    maintainer.reopen(issue)

    assert github.deliveries.of("issues.labeled")[0].payload["issue"]["body"] == "Ten per cent."
    assert github.deliveries.of("issues.edited")[0].payload["changes"]["body"] == {"from": "Ten per cent."}
    assert api.get("issues/1").json()["body"] == "Something else."


def test_the_app_files_lists_and_closes_issues(repo, pull, api):
    number = api.post("issues", json={"title": "Idea", "labels": ["scope"]}).json()["number"]

    def listed(query):
        return [each["number"] for each in api.get(f"issues?{query}").json()]

    assert listed("") == [number, pull.number]
    assert listed("labels=scope") == listed("creator=gatecrew[bot]") == [number]
    api.patch(f"issues/{number}", json={"state": "closed", "state_reason": "not_planned"})
    assert (listed(""), listed("state=closed")) == ([pull.number], [number])
    assert api.post("issues", json={"title": "x" * 257}).status_code == 422
    assert api.post("issues", content=b"{").status_code == 400


def test_labels(github, issue, api):
    assert api.post("labels", json={"name": "gatecrew/working", "color": "00ff00"}).status_code == 201
    assert (
        api.post("labels", json={"name": "Gatecrew/Working"}).json()["errors"][0]["code"] == "already_exists"
    )
    assert api.post("labels", json={"name": "other", "color": "#00ff00"}).status_code == 422

    for _ in range(2):
        api.post("issues/1/labels", json={"labels": ["gatecrew/working", "bug"]})
    assert len(github.deliveries.of("issues.labeled")) == 2
    assert [api.delete("issues/1/labels/gatecrew%2Fworking").status_code for _ in range(2)] == [200, 404]
    api.put("issues/1/labels", json={"labels": ["done"]})

    assert issue.labels == [each["name"] for each in api.get("issues/1/labels").json()] == ["done"]
    assert len(api.get("labels").json()) == 3
    assert api.get("labels/gatecrew/working").json()["color"] == "00ff00"


def test_the_apps_comments_come_back_as_events(github, maintainer, issue, api):
    number = api.post("issues/1/comments", json={"body": "Working"}).json()["id"]
    api.patch(f"issues/comments/{number}", json={"body": "Done"})
    assert issue.last_reply == api.get(f"issues/comments/{number}").json()["body"] == "Done"

    maintainer.delete_comment(issue.comments[0])

    assert api.patch(f"issues/comments/{number}", json={"body": "Again"}).status_code == 404
    assert [
        (each.action, each.payload["sender"]["login"]) for each in github.deliveries.of("issue_comment")
    ] == [
        ("created", "gatecrew[bot]"),
        ("edited", "gatecrew[bot]"),
        ("deleted", "maintainer"),
    ]


def test_a_comment_is_limited_in_characters(issue, api):
    bodies = ["é" * 65_536, "x" * 65_537, " ", None]
    assert [api.post("issues/1/comments", json={"body": each}).status_code for each in bodies] == [
        201,
        422,
        422,
        422,
    ]


def test_a_reaction_is_given_once(maintainer, issue, api):
    comment = maintainer.comment(issue, "/approve")
    path = f"issues/comments/{comment.id}/reactions"

    assert [api.post(path, json={"content": each}).status_code for each in ("eyes", "eyes", "ok")] == [
        201,
        200,
        422,
    ]
    assert comment.reactions == ["eyes"]
    api.delete(f"{path}/{api.get(path).json()[0]['id']}")
    assert comment.reactions == []


def test_timestamps_follow_the_clock(github, maintainer, issue, api):
    maintainer.comment(issue, "One")
    github.clock.advance(31)
    maintainer.comment(issue, "Two")

    one, two = (each["created_at"] for each in api.get("issues/1/comments").json())
    assert (datetime.fromisoformat(two) - datetime.fromisoformat(one)).total_seconds() >= 31
    assert [each["body"] for each in api.get("issues/1/comments", params={"since": two}).json()] == ["Two"]


def test_lists_come_in_pages(repo, api):
    for number in range(101):
        issues.create_label(repo, str(number))

    first = api.get("labels?per_page=500")
    second = api.get(first.links["next"]["url"])

    assert (len(first.json()), [each["name"] for each in second.json()]) == (100, ["100"])
    assert set(second.links) == {"prev", "first"}
    assert len(api.get("labels").json()) == 30


def test_an_edit_notifies_only_those_it_adds(github, issue, api):
    number = api.post("issues/1/comments", json={"body": "@maintainer"}).json()["id"]
    api.patch(f"issues/comments/{number}", json={"body": "@maintainer and @acme/team"})

    assert [(each.author, each.mentioned) for each in github.notifications] == [
        ("gatecrew[bot]", "maintainer"),
        ("gatecrew[bot]", "acme/team"),
    ]


@pytest.mark.parametrize(
    "text", ["@reader.", "> **@reader**", r"\@reader", "&#64;reader", "<div>@reader</div>"]
)
def test_text_that_notifies(text):
    assert prose.mentions(text) == ["reader"]


@pytest.mark.parametrize(
    "text", ["`@reader`", "```\r\n@reader\r\n```", "<!-- @reader -->", "a@reader.com", "@\u200breader"]
)
def test_text_that_does_not(text):
    assert prose.mentions(text) == []


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from(
            ["@reader", "Fixes #1", "`", "```", "<!--", "-->", "</code>", "\r\n", " ", "> ", "&#64;"]
        )
    )
)
def test_nothing_within_a_long_enough_fence_is_live(pieces):
    text = "".join(pieces)
    fence = "`" * (text.count("`") + 3)
    markdown = f"{fence}\n{text}\n{fence}\n\n@maintainer closes #2"

    assert prose.mentions(markdown) == ["maintainer"]
    assert prose.closed_by("".join(prose.live_text(markdown)), "acme/shop") == {2}
