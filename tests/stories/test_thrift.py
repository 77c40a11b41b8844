"""What is done early, or once, to save time and tokens."""

import psutil

from gatecrew.simulator.model import stall
from tests.stories.server import eventually
from tests.stories.story import answer

SLOW = {"test_slow.py": "import subprocess\n\nsubprocess.run(['sleep', '600'])\n"}


def suites(story):
    def name(process):
        try:
            return process.name()
        except psutil.Error:
            return ""

    servers = [psutil.Process(each.process.pid) for each in (story.server, *story.server.workers)]
    return [each for server in servers for each in server.children(recursive=True) if name(each) == "sleep"]


def test_the_baseline_runs_while_the_brief_is_written_and_stops_with_the_run(story):
    story.create(SLOW)
    story.crew.on("brief", stall())
    story.label()
    eventually(lambda: story.model.stalled and suites(story))

    story.say("/cancel")

    eventually(lambda: not suites(story))


def test_the_baseline_stage_joins_the_run_that_is_under_way(story):
    story.create(SLOW)
    story.crew.on("brief", lambda turn: eventually(lambda: suites(story)) and None)
    story.label("gatecrew:implement")
    eventually(lambda: "step=baseline@" in "".join(story.server.logs).rpartition("step=brief@")[2])

    (early,) = suites(story)
    early.kill()

    eventually(lambda: story.crew.of("build"))
    story.say("/cancel")


def test_the_engineer_is_handed_the_lines_that_the_brief_names(story):
    story.create({"rates.txt": "".join(f"rate {number}\n" for number in range(1, 1001))})
    story.crew.on("brief", answer(files=["rates.txt:500-510", "shop.py"]))
    story.crew.on("build", stall())
    story.label("gatecrew:implement")

    prompt = eventually(lambda: story.crew.of("build"))[0].prompt

    assert 'of="rates.txt, lines 490-520 of 1000">\nrate 490\n' in prompt
    assert "rate 521" not in prompt
    assert "FREE_FROM = 5000" in prompt
    story.say("/cancel")
