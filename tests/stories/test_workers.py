"""Several processes on one PostgreSQL database, each with a disk of its own."""

import signal
import threading
import time
from itertools import pairwise

import pytest

from gatecrew.simulator.model import stall
from tests.postgres import Postgres
from tests.stories.server import Server, eventually
from tests.stories.story import VERDICT, answer, finding
from tests.stories.test_crashes import assert_nothing_is_doubled

TIMEOUT = 6


@pytest.fixture
def cluster(own_story, postgres):
    def start(workers=2, on=postgres, **settings):
        return own_story(database_url=on.new_database(), workers=workers, worker_timeout=TIMEOUT, **settings)

    return start


def doing(story, stage):
    return eventually(lambda: [each for each in story.server.workers if f"step={stage}" in each.log])[0]


def test_a_dead_workers_stage_moves_and_a_stalled_one_changes_nothing(cluster):
    story = cluster()
    wake = threading.Event()
    story.crew.on("brief", stall(), times=1)
    story.crew.on("build", lambda turn: wake.wait(120) and None, times=1)
    story.label()
    eventually(lambda: story.model.stalled)
    dead = doing(story, "brief")
    dead.kill()
    eventually(lambda: story.crew.of("build"))
    (stalled,) = set(story.server.workers) - {dead}

    stalled.process.send_signal(signal.SIGSTOP)
    wake.set()
    dead.start()
    story.release_gate()
    story.settle()
    ledger = story.server.query("select * from entries order by position")
    stalled.process.send_signal(signal.SIGCONT)

    assert stalled.process.wait(60) == 2
    assert "its jobs have gone to the others" in stalled.log
    assert story.server.query("select * from entries order by position") == ledger
    assert story.say("/approve") == "+1"
    story.until("success")
    assert_nothing_is_doubled(story, gates=1, commits=2)
    assert "step=" not in story.server.log


@pytest.mark.slow
@pytest.mark.parametrize("write", ["gatecrew gate", "gatecrew review", '"success"'])
def test_a_stalled_workers_late_write_is_put_right(cluster, write):
    story = cluster(workers=0)
    story.github.clock.speed = 10  # or the token of the write that is on its way would expire
    story.crew.on("code-reviewer", answer(findings=[finding(severity="nit")]))
    sleeper, sent, lands = story.server.process, threading.Event(), threading.Event()

    def on_its_way(_):
        sleeper.send_signal(signal.SIGSTOP)
        sent.set()
        lands.wait(200)

    story.label()
    if write == '"success"':
        story.release_gate()
        trap = story.github.before("POST", "/check-runs", on_its_way, containing=VERDICT)
        story.maintainer.comment(story.pull, "/approve")
    else:
        trap = story.github.before("POST", "", on_its_way, containing=write)
    assert sent.wait(120)
    successor = Server(story.server.folder / "successor", story.github, story.model, **story.server.settings)
    with successor:
        if write == '"success"':
            story.until("success")
            story.say("/cancel")
            story.until("cancelled")
        else:
            story.release_gate()
        lands.set()
        eventually(lambda: trap.caught[0].status)
        assert trap.caught[0].status in (200, 201)
        sleeper.send_signal(signal.SIGCONT)
        assert sleeper.wait(60) == 2

        eventually(lambda: story.conclusion() != "success")
        eventually(lambda: len(story.comments("gate")) == 1)
        eventually(lambda: len([each for each in story.pull.reviews if "gatecrew review" in each.body]) == 1)
        assert len(story.pull.review_comments) == 1
        assert "Traceback" not in successor.log


@pytest.mark.slow
def test_a_run_waits_out_a_crash_of_the_database_and_deliveries_are_asked_for_again(cluster):
    with Postgres() as own:
        story = cluster(workers=1, on=own, redelivery_seconds=2)
        story.crew.on("spec", lambda turn: own.stop(), times=1)
        story.label("gatecrew:plan")
        eventually(lambda: story.server.get("/readyz").status_code == 503)
        asked = story.maintainer.comment(story.issue, "/status")
        assert story.github.deliveries.of("issue_comment.created")[-1].status_code == 503
        assert story.server.get("/healthz").is_success
        time.sleep(TIMEOUT + 1)  # longer than any worker may be silent

        own.start()

        story.gate("The plan needs your approval")
        assert story.answer_to(asked)
        assert len(story.crew.of("spec")) == 1
        assert [each.process.poll() for each in (story.server, *story.server.workers)] == [None, None]
        assert story.server.get("/readyz").is_success


@pytest.mark.slow
def test_shares_pacing_budget_and_cancel_hold_across_processes(cluster):
    story = cluster(steps=2, steps_per_installation=2, write_interval=0.2, day_usd=0.0001)
    story.crew.on("brief", lambda turn: stall() if "Flood" in turn.prompt else None)
    flooded, writes = story.create(), []
    for method in ("POST", "PATCH", "DELETE"):
        story.github.before(
            method, "", lambda request: writes.append((request.path, time.monotonic())), times=999
        )
    flood = [story.label(title=f"Flood {number}") for number in range(6)]
    flooder = story.maintainer
    eventually(lambda: len(story.model.stalled) == 2)
    eventually(lambda: len(story.comments("status")) == len(flood))

    story.create()
    story.label()

    story.gate("budget of $0.00 for the day")
    assert len(story.model.stalled) == 2
    for issue in flood:
        flooder.comment(issue, "/cancel")
    eventually(lambda: not story.model.stalled)
    times = [at for path, at in writes if f"/repositories/{flooded.id}/" in path]
    assert len(times) > 12
    assert min(later - earlier for earlier, later in pairwise(times)) >= 0.2
