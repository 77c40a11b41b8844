"""`gatecrew run`: the same runner on a checkout, with gates at the prompt."""

import json
import shlex
import subprocess
import sys

import pytest

from gatecrew.simulator.model import ScriptedModel, fail
from gatecrew.simulator.sample import sample
from tests.stories.server import clean_environment
from tests.stories.story import FIX, Crew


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


def environment(checkout, model):
    return {**clean_environment(), **model.environment, "GATECREW_DATA_DIR": str(checkout.parent / "data")}


def gatecrew(checkout, crew, *words, fed=b""):
    with ScriptedModel(crew) as model:
        command = [sys.executable, "-m", "gatecrew", *words]
        ran = subprocess.run(
            command, cwd=checkout, env=environment(checkout, model), input=fed, capture_output=True
        )
    return subprocess.CompletedProcess(command, ran.returncode, ran.stdout.decode(), ran.stderr.decode())


def run(checkout, crew):
    return gatecrew(checkout, crew, "run", "Ship $50 free")


def test_without_a_terminal_it_stops_at_a_gate_and_says_how_to_answer(checkout):
    crew = Crew()

    ran = gatecrew(
        checkout, crew, "run", "--json", "-", fed="\ufeffShip 50 € free\r\n\r\n/approve\r\n".encode()
    )

    outcome = json.loads(ran.stdout)
    assert (ran.returncode, outcome["verdict"], outcome["gate"]["name"]) == (1, "waiting", "release")
    assert git(checkout, "log", "-1", "--format=%s", outcome["branch"]) == "Ship 50 € free\n"

    ran = gatecrew(checkout, crew, *shlex.split(outcome["gate"]["answers"]["approve"])[1:], "--json")

    outcome = json.loads(ran.stdout)
    assert (ran.returncode, outcome["verdict"], outcome["gate"]) == (0, "passed", None)
    assert git(checkout, "show", f"{outcome['branch']}:shop.py") == FIX["write"]["shop.py"]


def test_a_run_that_cannot_go_on_says_why_and_exits_2(checkout):
    crew = Crew()
    crew.on("brief", fail(401))

    ran = run(checkout, crew)

    assert ran.returncode == 2
    assert "credentials" in ran.stdout
    assert git(checkout, "branch", "--list", "gatecrew/*") == ""


def test_a_dotenv_that_the_repository_ships_sets_nothing(checkout):
    (checkout / ".env").write_text("GATECREW_RUN_USD=broken\n")
    assert "GATECREW_RUN_USD" in run(checkout, Crew()).stderr
    git(checkout, "add", ".env")
    crew = Crew()
    crew.on("brief", fail(401))

    assert "GATECREW_RUN_USD" not in run(checkout, crew).stderr
    assert crew.turns
