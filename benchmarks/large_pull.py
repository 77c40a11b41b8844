"""Reviews one very large pull request, and gives the server's time, memory and spend.

python -m benchmarks.large_pull [--files 3000] [--lines 20]
"""

import argparse
import re
import tempfile
import time
from pathlib import Path

from gatecrew.simulator.github import Simulator
from gatecrew.simulator.model import ScriptedModel
from tests.stories.server import SPEED, Server, eventually
from tests.stories.story import Crew, Story


def module(index: int, lines: int) -> str:
    return "".join(f"VALUE_{line} = {index + line}\n" for line in range(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=3000)
    parser.add_argument("--lines", type=int, default=20, help="in each file")
    size = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Simulator(Path(folder, "github"), speed=SPEED) as github,
        ScriptedModel(Crew()) as model,
        Server(Path(folder), github, model) as server,
    ):
        story = Story(github, model, server)
        story.create(mutants=True)
        story.propose({f"lib/part{at // 100}/m{at}.py": module(at, size.lines) for at in range(size.files)})
        began = time.perf_counter()
        eventually(story.conclusion, 1800)
        seconds, check = time.perf_counter() - began, story.pull.check("gatecrew/verdict")
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
        print(f"{size.files:,} files of {size.lines} lines: {check.conclusion}, {check.title}")
        if check.conclusion != "success":
            print(check.summary)
        tokens = sum(turn.tokens for turn in story.crew.turns)
        megabytes, calls = int(peak[1]) / 1024, len(story.crew.turns)
        print(f"{seconds:.0f} s, {megabytes:.0f} MB, {calls} model calls, {tokens:,} tokens")


if __name__ == "__main__":
    main()
