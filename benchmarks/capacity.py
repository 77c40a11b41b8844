"""What 10,000 runs cost while they wait at gates, and then with 200 more at work.

One run is taken to its release gate, and its rows in the database are copied.
"""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.crowd import copy_run, keep_busy, quiet
from benchmarks.rows import Row
from benchmarks.serving import cpu_seconds, peak_megabytes, serving, to_the_gate
from tests.stories.story import Story

WAITING, IDLE_SECONDS, WORKING_SECONDS = 10_000, 8, 10


def idle(story: Story) -> tuple[float, int]:
    """From a new start: the share of a core, in percent, and the requests about any repository."""
    requests = len(story.github.requests)
    story.server.start()
    time.sleep(2)
    before = cpu_seconds(story)
    time.sleep(IDLE_SECONDS)
    made = [each for each in story.github.requests[requests:] if not each.path.startswith("/app/hook/")]
    return 100 * (cpu_seconds(story) - before) / IDLE_SECONDS, len(made)


def measure(folder: Path) -> Iterator[Row]:
    with serving(folder, steps=200) as story:
        server = story.server
        to_the_gate(story)
        quiet(story)
        ((run,),) = server.query("SELECT id FROM runs")
        server.stop()
        with_one, _ = idle(story)
        server.stop()
        copy_run(server.data / "gatecrew.db", run, WAITING - 1, [(story.repo.id, story.repo.full_name)])
        with_all, requests = idle(story)
        # The kernel counts in hundredths of a second, and an idle server uses few of those.
        yield Row(f"CPU with {WAITING:,} runs waiting", with_all, "% of a core", "one run", with_one, 1.25)
        yield Row("their requests to GitHub", requests, at_most=0)
        keep_busy(story, installations=25, each=8, seconds_a_call=10)
        time.sleep(WORKING_SECONDS)
        peak = peak_megabytes(server.process.pid)
        yield Row("the server's peak memory, with 200 more at work", peak, "MB", at_most=1000)
