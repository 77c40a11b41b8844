"""Reviews a checkout's branches against `main` with PR-Agent, and prints each one's seconds.

with_pr_agent.py BRANCH...
"""

import subprocess
import sys
import time
from pathlib import Path

from pr_agent import cli

for branch in sys.argv[1:]:
    subprocess.run(["git", "switch", "-q", branch], check=True)
    began = time.perf_counter()
    cli.run(["--pr_url", "main", "review"])
    print("seconds", time.perf_counter() - began)
    assert "No major issues" in Path("review.md").read_text()
    Path("review.md").unlink()
