import hashlib
import hmac
import json


def bodies(webhook):
    return [json.loads(body)["comment"]["body"] for _, body in webhook.received]


def test_a_delivery_is_signed_and_answered_before_the_story_goes_on(github, maintainer, issue, webhook):
    maintainer.comment(issue, "Olé\r\n/approve")

    [(headers, body)] = webhook.received
    signature = hmac.new(github.webhook_secret.encode(), body, hashlib.sha256).hexdigest()
    assert headers["X-Hub-Signature-256"] == f"sha256={signature}"
    assert (headers["X-GitHub-Event"], bodies(webhook)) == ("issue_comment", ["Olé\r\n/approve"])
    assert github.deliveries[-1].status == github.ping().status == "OK"


def test_a_failed_delivery_waits_to_be_asked_for(github, maintainer, issue, app, webhook):
    webhook.status = 500
    maintainer.comment(issue, "/approve")
    webhook.status = 202

    [failed] = app.get("/app/hook/deliveries").json()
    assert (failed["status"], len(webhook.received)) == ("Invalid HTTP Response: 500", 1)
    assert app.post(f"/app/hook/deliveries/{failed['guid']}/attempts").status_code == 404
    assert app.post(f"/app/hook/deliveries/{failed['id']}/attempts").status_code == 202
    github.deliveries.settle()

    assert [headers["X-GitHub-Delivery"] for headers, _ in webhook.received] == [failed["guid"]] * 2
    newest = app.get("/app/hook/deliveries?per_page=1")
    assert [(each["status"], each["redelivery"]) for each in newest.json()] == [("OK", True)]
    assert app.get(newest.links["next"]["url"]).json() == [failed]
    assert app.get(f"/app/hook/deliveries/{failed['id']}").json()["request"]["payload"]["action"] == "created"
    assert app.get("/app/hook/config").json()["url"] == github.webhook_url

    github.clock.advance(3 * 24 * 3600)
    assert app.get("/app/hook/deliveries").json() == []


def test_a_server_that_is_slow_or_down_fails_its_deliveries(github, maintainer, issue, webhook):
    github.deliveries.timeout = 0.05
    webhook.awake.clear()
    maintainer.comment(issue, "Slow")
    webhook.awake.set()
    webhook.shutdown()
    webhook.server_close()
    github.deliveries.timeout = 10
    maintainer.comment(issue, "Down")

    assert [each.status for each in github.deliveries.failed] == ["timed out", "failed to connect to host"]


def test_a_story_can_reorder_drop_and_repeat(github, maintainer, issue, webhook):
    with github.deliveries.hold("issue_comment") as held:
        for text in ("One", "Two", "Three"):
            maintainer.comment(issue, text)
    one, two, three = held

    three.deliver()
    two.drop()
    one.deliver().redeliver()

    assert bodies(webhook) == ["Three", "One", "One"]
    assert github.deliveries.failed == [two]


def test_a_drafted_comment_is_on_github_before_the_app_hears(maintainer, issue, webhook):
    late = maintainer.draft_comment(issue, "Early")
    maintainer.comment(issue, "Late")
    assert [comment.body for comment in issue.comments] == ["Early", "Late"]

    late.deliver()

    assert bodies(webhook) == ["Late", "Early"]
