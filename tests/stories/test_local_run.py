"""`gatecrew run`: the same runner on a checkout, with gates at the prompt."""

import json
import subprocess
import sys

import pytest

from gatecrew.simulator.model import ScriptedModel, fail
from gatecrew.simulator.sample import sample
from tests.stories.server import clean_environment
from tests.stories.story import FIX, MISTAKE, Crew, answer


def git(folder, *words):
    identity = ["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.invalid"]
    return subprocess.run(
        ["git", *identity, *words], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "shop"
    for path, text in sample()["files"].items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    git(folder, "init", "-qb", "trunk")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


def run(checkout, crew, typed, *options):
    with ScriptedModel(crew) as model:
        environment = {
            **clean_environment(),
            **model.environment,
            "GATECREW_DATA_DIR": str(checkout.parent / "data"),
        }
        command = [sys.executable, "-m", "gatecrew", "run", *options, "Ship $50 free"]
        return subprocess.run(
            command, cwd=checkout, env=environment, input=typed, capture_output=True, text=True
        )


def test_a_task_becomes_a_branch_and_the_checkout_is_untouched(checkout):
    (checkout / "shop.py").write_text("work in progress\n")
    crew = Crew()
    crew.rounds = [MISTAKE, FIX]
    crew.on("brief", answer(unclear=True, questions=["Before tax?"]), times=1)

    ran = run(checkout, crew, "/answer Yes, before tax.\n/retry\nmanual\n", "--json")

    outcome = json.loads(ran.stdout)
    assert (ran.returncode, outcome["passed"], outcome["rounds"]) == (0, True, 2)
    assert "does not answer the release gate" in ran.stderr
    assert git(checkout, "show", f"{outcome['branch']}:shop.py") == FIX["write"]["shop.py"]
    assert "deployment_guide.md" in git(checkout, "ls-tree", "-r", outcome["branch"])
    assert git(checkout, "status", "--short", "--branch") == "## trunk\n M shop.py\n"
    assert (checkout / "shop.py").read_text() == "work in progress\n"


def test_a_run_that_cannot_go_on_says_why_and_exits_2(checkout):
    crew = Crew()
    crew.on("brief", fail(401))

    ran = run(checkout, crew, "")

    assert ran.returncode == 2
    assert "credentials" in ran.stdout
    assert git(checkout, "branch", "--list", "gatecrew/*") == ""


def test_a_dotenv_that_the_repository_ships_sets_nothing(checkout):
    (checkout / ".env").write_text("GATECREW_RUN_USD=broken\n")
    assert "GATECREW_RUN_USD" in run(checkout, Crew(), "").stderr
    git(checkout, "add", ".env")
    crew = Crew()
    crew.on("brief", fail(401))

    assert "GATECREW_RUN_USD" not in run(checkout, crew, "").stderr
    assert crew.turns
