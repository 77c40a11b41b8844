from dataclasses import replace

import pytest

from gatecrew.simulator import Refused

VERDICT = "gatecrew/verdict"
NOTE = {"path": "cart.py", "start_line": 5, "end_line": 5, "annotation_level": "failure", "message": "No."}
BUTTON = {"label": "Retry", "identifier": "retry", "description": "Go on"}


@pytest.fixture
def report(api, pull):
    return lambda **run: api.post("check-runs", json={"name": VERDICT, "head_sha": pull.head_sha, **run})


def output(**more):
    return {"title": "Verdict", "summary": "Fine.", **more}


def refusal(maintainer, pull):
    with pytest.raises(Refused) as refused:
        maintainer.merge(pull)
    return str(refused.value).removeprefix(f'Required status check "{VERDICT}" ')


def test_the_latest_run_on_the_head_decides_the_merge(repo, maintainer, pull, report):
    repo.protect(required_checks=[VERDICT])
    assert refusal(maintainer, pull) == "is expected."

    report(conclusion="success")
    report(status="in_progress")
    assert refusal(maintainer, pull) == "is in progress."
    for conclusion in ("failure", "timed_out", "cancelled", "action_required"):
        report(conclusion=conclusion)
        assert refusal(maintainer, pull) == "is failing."

    report(conclusion="success")
    maintainer.push(pull, {"a": ""})
    assert refusal(maintainer, pull) == "is expected." and pull.check(VERDICT) is None


@pytest.mark.parametrize("conclusion", ["success", "neutral", "skipped"])
def test_what_passes(repo, maintainer, pull, report, conclusion):
    repo.protect(required_checks=[VERDICT], pinned=True)
    report(conclusion=conclusion)

    assert maintainer.merge(pull) == repo.sha("main")


def test_another_app_satisfies_a_check_unless_it_is_pinned(repo, maintainer, pull, api):
    repo.protect(required_checks=[VERDICT], pinned=True)
    run = repo.report_check(pull, VERDICT, "success")

    assert refusal(maintainer, pull) == "was not set by the expected GitHub app."
    assert api.patch(f"check-runs/{run.id}", json={"conclusion": "failure"}).status_code == 403
    repo.protect(required_checks=[VERDICT])
    maintainer.merge(pull)


def test_a_conclusion_can_be_replaced_but_not_taken_back(pull, api, report):
    path = f"check-runs/{report(conclusion='success').json()['id']}"

    api.patch(path, json={"status": "in_progress"})
    assert (pull.check(VERDICT).status, pull.check(VERDICT).conclusion) == ("completed", "success")
    api.patch(path, json={"conclusion": "failure"})
    assert api.get(path).json()["conclusion"] == "failure"


def test_what_is_refused(repo, report):
    bad = [
        {"head_sha": "0" * 40},
        {"head_sha": "discounts"},
        {"status": "completed"},
        {"conclusion": "stale"},
        {"external_id": None},
        {"output": {"title": "No summary"}},
        {"output": output(summary="é" * 32_768)},
        {"output": output(text="x" * 65_536)},
        {"output": output(annotations=[NOTE] * 51)},
        {"output": output(annotations=[NOTE | {"title": "x" * 256}])},
        {"output": output(annotations=[NOTE | {"end_line": 4}])},
        {"output": output(annotations=[NOTE | {"end_line": 6, "start_column": 1}])},
        {"actions": [BUTTON] * 4},
        {"actions": [BUTTON | {"label": "x" * 21}]},
    ]
    assert [each for each in bad if report(**each).status_code != 422] == []
    assert repo.check_runs == []
    assert report(output=output(summary="x" * 65_535), actions=[BUTTON] * 3).status_code == 201


def test_annotations_are_appended(pull, api, report):
    fifty = output(annotations=[NOTE] * 50)
    path = f"check-runs/{report(output=fifty).json()['id']}"

    assert api.patch(path, json={"output": fifty}).json()["output"]["annotations_count"] == 100
    assert len(api.get(f"{path}/annotations?page=4").json()) == 10


def test_listing_runs(github, repo, pull, api, report):
    report(external_id="first", conclusion="failure")
    report(external_id="second")
    repo.report_check(pull, "build", "success")

    def listed(query):
        runs = api.get(f"commits/{pull.head_sha}/check-runs?{query}").json()["check_runs"]
        return [run["external_id"] or run["name"] for run in runs]

    assert listed("") == ["build", "second"]
    assert listed(f"filter=all&app_id={github.app_id}") == ["second", "first"]
    assert listed("check_name=build") == listed("status=completed") == ["build"]


def test_buttons_and_reruns_only_send_an_event(github, maintainer, pull, report):
    report(conclusion="failure", actions=[BUTTON])

    maintainer.click(pull.check(VERDICT), "retry")
    maintainer.rerun(pull.check(VERDICT))

    actions = [each.action for each in github.deliveries.of("check_run")]
    assert actions == ["created", "completed", "requested_action", "rerequested"]
    assert pull.check(VERDICT).conclusion == "failure"


def test_a_forgotten_run_goes_stale(github, repo, pull, report, connect):
    number = report(status="in_progress").json()["id"]
    github.clock.advance(15 * 24 * 3600)

    connect(github.token(repo)).get("/repos/acme/shop")

    assert [(run.id, run.conclusion) for run in repo.check_runs] == [(number, "stale")]


def test_only_a_thousand_runs_of_a_name_are_kept(repo, report):
    report()
    [first] = repo.check_runs
    repo.check_runs = [replace(first, id=number) for number in range(1000)]

    newest = report().json()["id"]

    assert [run.id for run in repo.check_runs] == [*range(1, 1000), newest]
