import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.stories.server import clean_environment
from tests.stories.story import FIX


def demo(tmp_path, **changes):
    environment = {**clean_environment(), "TMPDIR": str(tmp_path), "COLUMNS": "200", **changes}
    ran = subprocess.run(
        [sys.executable, "-m", "gatecrew", "demo"], env=environment, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
    return ran.stdout


def test_the_demo_tells_the_whole_story_and_leaves_the_branch(tmp_path):
    told = demo(tmp_path)

    story = [
        "scripted",
        "All tests pass",
        "sends the work back",
        "round 2",
        "refuses",
        "/approve",
        "green",
        "merges",
    ]
    assert re.search(".*".join(story), told, re.DOTALL)
    branch = Path(re.search(r"checked out in (.+)", told)[1])
    assert (branch / "shop.py").read_text() == FIX["write"]["shop.py"]


@pytest.mark.slow
def test_without_a_sandbox_the_scripted_demo_says_so_and_goes_on(tmp_path):
    (tmp_path / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2\nexit 1\n"
    )
    (tmp_path / "bwrap").chmod(0o755)

    told = demo(tmp_path, PATH=f"{tmp_path}:{clean_environment()['PATH']}")

    assert "goes on without" in told
    assert "merges #2" in told
