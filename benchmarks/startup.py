"""`gatecrew --help`, and each command's help, as whole processes."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.rows import Row
from gatecrew.cli.main import app

PROGRAM = Path(sys.executable).with_name("gatecrew")


def seconds(*words: str) -> float:
    began = time.perf_counter()
    subprocess.run([PROGRAM, *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def measure(folder: Path) -> Iterator[Row]:
    for command, times in [([], 20), *(([name], 3) for name in app if not name.startswith("-"))]:
        words = [*command, "--help"]
        taken = statistics.median([seconds(*words) for _ in range(times + 1)][1:])
        yield Row(f"`gatecrew {' '.join(words)}`", taken, "s", at_most=None if command else 0.3)
