"""`/override`: a person's word, on record, in place of a check."""

import secrets

import pytest

from gatecrew.simulator.model import fail
from tests.stories.server import eventually
from tests.stories.story import MISTAKE, answer, finding, writing

DOWN = fail(400, "The model is gone")


@pytest.mark.slow
def test_with_the_model_down_override_all_pushes_the_withheld_code_and_lets_the_team_merge(story):
    story.crew.on("review", DOWN)
    story.crew.on("summary", DOWN)
    story.label()
    assert "`/override all WHY`" in story.gate("The model is gone").body
    assert "test_threshold.py" not in story.repo.files(story.pull)
    assert "your reason" in story.say("/override all")

    reply = story.say("/override all I read it myself.")
    pull = story.release_gate()

    assert "withheld" in reply
    assert "`test_threshold.py`" in reply
    assert "test_threshold.py" in story.repo.files(pull)
    assert pull.check("gatecrew/code").title == "Overridden by maintainer"
    assert pull.check("gatecrew/evidence").title == "Proven"
    assert not story.crew.of("summary")
    story.cannot_merge()
    story.say("/approve release")
    story.until("success")
    story.maintainer.merge(pull)


@pytest.mark.slow
def test_with_the_budget_spent_a_members_pull_request_can_merge_but_not_on_a_later_push(story):
    story.create(settings="budget: {run_usd: 0.000001}\n")
    story.crew.on("code-reviewer", answer(findings=[finding(path="README.md", quote="Other.")]))
    member, pull = story.repo.person("member", "write"), story.propose({"README.md": "Other.\n"})
    story.gate("budget")
    late = story.maintainer.draft_comment(pull, "/override all Fine.")
    member.push(pull, {"README.md": "Other.\nAnd more.\n"})
    story.gate("budget")
    assert "before the budget gate" in story.answer_to(late.deliver())

    story.say("/override all No money left.")
    story.until("success")
    member.push(pull, {"README.md": "Other.\nAnd yet more.\n"})

    story.gate("budget")
    story.cannot_merge()


def test_one_check_can_be_overruled_and_the_others_still_count(story):
    wrong = answer(findings=[finding(path="README.md", quote="Other.")])
    story.crew.on("code-reviewer", wrong)
    story.crew.on("fidelity-reviewer", wrong)
    story.propose({"README.md": "Other.\n"})
    story.until("failure")

    assert "nothing to overrule" in story.say("/override security It is fine.")
    story.say("/override `gatecrew/code`: it is deliberate")
    story.titled("Not passed: fidelity")
    story.say("/Override fidelity so is this")

    story.until("success")
    eventually(lambda: "maintainer overrode code: it is deliberate" in story.status)


def test_an_admin_can_push_code_that_failed_security_and_nobody_else(story):
    story.crew.on("reviewer", answer(findings=[finding("injection", title="EXPLOIT")]))
    story.label("gatecrew:implement")
    story.gate("SECURITY FAIL")

    assert "only an admin" in story.say("/override all Fine.")
    story.say("/override security It is not reachable.", story.repo.person("owner", "admin"))

    assert "test_threshold.py" in story.repo.files(story.release_gate())
    assert "EXPLOIT" not in story.everything_on_github()


def test_no_override_pushes_a_secret(story):
    token = "ghp_" + secrets.token_hex(18)
    story.crew.rounds = [writing({"keys.md": f"token = '{token}'\n"})]
    story.crew.on("build", DOWN, round=2)
    story.label("gatecrew:implement")
    story.gate("The model is gone")

    assert "`keys.md:1`" in story.say("/override all Go.", story.repo.person("owner", "admin"))
    assert token not in story.everything_on_github()


@pytest.mark.slow
def test_an_override_closes_the_escalation_gate_and_the_reviews_that_it_does_not_name_still_run(story):
    story.crew.rounds = [MISTAKE]
    story.label("gatecrew:implement")
    story.gate("More rounds are not helping")

    story.say("/override evidence It cannot be tested.")
    story.release_gate()

    assert story.crew.of("reviewer")
    assert story.pull.check("gatecrew/evidence").title == "Overridden by maintainer"


def test_before_there_is_code_an_override_cannot_skip_the_plan_gate(story):
    story.label("gatecrew:implement", "gatecrew:plan")
    story.gate("plan")

    assert "no code yet" in story.say("/override all Go.")
