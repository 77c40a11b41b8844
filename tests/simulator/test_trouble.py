import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import httpx
import pytest

from gatecrew.simulator import Simulator
from gatecrew.simulator.clock import Clock


def say(api, text="Hello"):
    return api.post("issues/1/comments", json={"body": text})


def test_the_primary_limit_spares_a_304(github, api):
    github.limits.per_hour = 2
    tag = {"If-None-Match": api.get("labels").headers["ETag"]}

    assert [api.get("labels", headers=tag).status_code for _ in range(3)] == [304] * 3
    assert api.get("labels").headers["x-ratelimit-remaining"] == "0"
    refused = api.get("labels")

    assert refused.status_code == 403 and "Retry-After" not in refused.headers
    assert int(refused.headers["x-ratelimit-reset"]) == pytest.approx(time.time() + 3600, abs=600)


def test_a_spent_quota_comes_back(github, api):
    github.limits.exhaust(100)
    assert api.get("labels").headers["x-ratelimit-remaining"] == "0"
    github.clock.advance(100)
    assert api.get("labels").headers["x-ratelimit-remaining"] == "4999"


def test_creating_too_fast_meets_the_secondary_limit(github, issue, api):
    github.limits.creations_per_minute, github.limits.creations_per_hour = 2, 3

    replies = [say(api) for _ in range(3)]
    assert [each.status_code for each in replies] == [201, 201, 403]
    assert api.get("labels").status_code == 200

    github.clock.advance(int(replies[-1].headers["Retry-After"]))
    assert say(api).status_code == 201
    assert int(say(api).headers["Retry-After"]) > 60


def test_a_secondary_limit_may_not_say_how_long(github, api):
    github.limits.status = 429
    github.limits.throttle(60, retry_after=False)

    refused = api.get("labels")

    assert refused.status_code == 429 and "secondary rate limit" in refused.json()["message"]
    assert "Retry-After" not in refused.headers and refused.headers["x-ratelimit-remaining"] != "0"
    github.clock.advance(60)
    assert api.get("labels").status_code == 200


def test_a_fast_clock_shortens_waits_and_leaves_timestamps_alone(monkeypatch):
    real = [1000.0]
    fake = type("Time", (), {"time": lambda: real[0], "monotonic": lambda: real[0]})
    monkeypatch.setattr("gatecrew.simulator.clock.time", fake)
    clock = Clock(speed=60)

    real[0] += 10
    assert (clock.now(), clock.elapsed(), clock.real_wait(3600)) == (1010, 600, 50)
    clock.advance(600)
    assert (clock.now(), clock.elapsed(), clock.real_time(3600)) == (1610, 1200, 1650)


def test_a_write_can_fail_before_or_after_it_lands(github, issue, api):
    github.fail("POST", "/comments", 500, containing="Lost")
    github.fail("POST", "/issues/*/comments", 502, landed=True, skip=1)

    statuses = [say(api, text).status_code for text in ("Fine", "Lost", "Landed", "Lost")]

    assert statuses == [each.status for each in github.requests] == [201, 500, 502, 201]
    written = [each.body["body"] for each in github.requests.writes]
    assert written == [comment.body for comment in issue.comments] == ["Fine", "Landed", "Lost"]


def test_hooks_run_on_either_side_of_a_write(github, issue, api):
    seen = []
    github.before("POST", "/comments", lambda request: seen.append((request.status, len(issue.comments))))
    trap = github.after(
        "POST", "/comments", lambda request: seen.append((request.status, len(issue.comments)))
    )

    say(api, "One")
    say(api, "Two")

    assert seen == [(0, 0), (201, 1)]
    assert trap.wait().body == {"body": "One"}


def test_a_hook_that_fails_fails_the_story(tmp_path):
    with pytest.raises(ZeroDivisionError), Simulator(tmp_path) as github:
        github.before("GET", "/app", lambda _: 1 / 0)
        httpx.get(f"{github.api_url}/app", verify=False, trust_env=False)


def test_people_and_the_app_can_write_at_once(repo, maintainer, issue, api):
    acts = [lambda: say(api), lambda: maintainer.comment(issue, "Hi"), lambda: maintainer.push("main", {})]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda act: act(), acts * 4))

    assert (len(issue.comments), len(repo.commits("main"))) == (8, 5)


def test_a_fast_clock_speaks_to_the_app_in_real_seconds(tmp_path):
    with Simulator(tmp_path, speed=6) as github, httpx.Client(verify=False, trust_env=False) as client:
        repo = github.create_repository("acme/shop")
        tokens = f"{github.api_url}/app/installations/{repo.installation.id}/access_tokens"
        token = client.post(tokens, headers={"Authorization": f"Bearer {github.jwt()}"}).json()
        github.limits.throttle(1800)
        refused = client.get(repo.url, headers={"Authorization": f"token {token['token']}"})

    assert 0 < datetime.fromisoformat(token["expires_at"]).timestamp() - time.time() <= 600
    assert 0 < int(refused.headers["x-ratelimit-reset"]) - time.time() <= 601
    assert 0 < int(refused.headers["Retry-After"]) <= 300
