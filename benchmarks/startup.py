"""Times `gatecrew --help`, and each command's help, as whole processes.

python -m benchmarks.startup
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from gatecrew.cli.main import app

PROGRAM = Path(sys.executable).with_name("gatecrew")


def seconds(*words: str) -> float:
    began = time.perf_counter()
    subprocess.run([PROGRAM, *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main() -> None:
    for command, times in [([], 20), *(([name], 3) for name in app if not name.startswith("-"))]:
        words = [*command, "--help"]
        taken = [seconds(*words) for _ in range(times + 1)][1:]
        print(f"{' '.join(words):16} median {statistics.median(taken):.3f} s, slowest {max(taken):.3f} s")


if __name__ == "__main__":
    main()
