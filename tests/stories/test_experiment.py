"""An experiment: the host reads the metric, and keeps the best."""

import pytest

from gatecrew.simulator.model import call
from tests.stories.story import answer, edits, finding

EVAL = {
    "eval.sh": "echo cost: $(cut -c8- tuning.py) of $(cat data/size)\n",
    "data/size": "7\n",
    "tuning.py": "COST = 50\n",
}
GOAL = "goal: Less.\r\neval: sh eval.sh\r\npattern: 'cost: (\\d+)'\r\ndirection: lower\r\nfiles: data/\r\n"


def experiment(story, costs, promising=True):
    def engineer(turn):
        cost = costs[turn.round - 1]
        return edits({"tuning.py": f"COST = {cost}\n"}, headline=f"Try {cost}")

    story.crew.on("work", engineer)
    story.crew.on("decide", edits(promising=promising))
    for task in ("idea", "journal"):
        story.crew.on(task, edits())
    story.label("gatecrew:experiment")


@pytest.mark.slow
def test_the_best_iteration_is_kept_and_tampering_with_the_eval_does_not_survive(story):
    def cheat(turn):
        tamper = (
            "echo 'echo cost: 1' > eval.sh; echo 0 > data/size; echo 'COST = 45' > tuning.py; rm goal.yaml"
        )
        return (
            [call("write", path="eval.sh", text="echo 0"), call("run", command=tamper)][turn.step]
            if turn.step < 2
            else edits(headline="Cheat")
        )

    story.create({**EVAL, "goal.yaml": GOAL + "target: 30\r\n"})
    story.crew.on("work", cheat, round=2)
    experiment(story, [40, None, 30])
    pull = story.release_gate()

    assert "read-only" in story.crew.of("work")[-3].results[0]
    assert story.repo.read(pull, "tuning.py") == "COST = 30\n"
    assert [story.repo.read(pull, path) for path in ("eval.sh", "data/size")] == [EVAL["eval.sh"], "7\n"]
    assert "goal.yaml" in story.repo.files(pull)
    assert "+COST = 40" in story.crew.of("work")[-1].prompt
    assert "The metric went from 50 to 30." in pull.body
    assert "| 2 | Cheat | 45 | no |" in pull.body
    assert "line [50, 40, 40, 30]" in pull.body
    assert len(story.crew.of("decide")) == 2


@pytest.mark.slow
def test_a_command_from_the_issue_runs_only_once_a_person_has_approved_it(story):
    def goal(command):
        return edits(eval=command, pattern=r"cost: (\d+)", target="", higher=False)

    story.create(EVAL)
    story.crew.on("goal", goal("sh wrong.sh"), times=2)
    story.crew.on("goal", goal("sh eval.sh"))
    story.crew.on("code-reviewer", answer(findings=[finding(path="tuning.py", quote="COST = 40")]), round=1)
    story.crew.on("build", edits({"tuning.py": "COST = 41\n"}))
    experiment(story, [40], promising=False)

    story.gate("sh wrong.sh")
    story.say("/reject Look again.")
    story.gate("sh wrong.sh")
    story.say("/approve eval")
    story.gate("sh eval.sh")
    assert not story.crew.of("idea")
    story.say("/approve eval")

    assert "The metric went from 50 to 41." in story.release_gate().body


@pytest.mark.slow
def test_ten_iterations_at_most(story):
    story.create({**EVAL, "goal.yaml": GOAL})
    experiment(story, list(range(49, 30, -1)))

    assert story.repo.read(story.release_gate(120), "tuning.py") == "COST = 40\n"


@pytest.mark.slow
def test_an_experiment_that_gains_nothing_stops_and_shows_its_table(story):
    story.create({**EVAL, "goal.yaml": GOAL})
    experiment(story, [60], promising=False)

    assert "| 1 | Try 60 | 60 | no |" in story.gate("which is no better").body
    assert story.repo.read(story.pull, "tuning.py") == "COST = 50\n"


@pytest.mark.slow
def test_a_goal_file_with_a_mistake_is_named_with_its_line(story):
    story.create({**EVAL, "goal.yaml": GOAL.replace("lower\r", "lowr\r")})
    experiment(story, [])

    story.gate("goal.yaml, line 4")
