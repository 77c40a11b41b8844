"""What `gatecrew verify --quick` costs with set-up and baseline cached, against one plain run of the suite.

    python benchmarks/evidence_speed.py ../shared/real-fixes [--only ID ...] [--keep FOLDER]

The plain run is the project's own test command on the fix, with no sandbox and its bytecode compiled.
The target is 2.5 times that, plus 1 s. Each figure is the median of three runs. Use an idle machine.
"""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evidence_cases import arguments, check_out

RUNS = 3


def seconds(command: list[str], folder: Path, env: dict[str, str]) -> tuple[float, int]:
    """The first run fills the caches, and is not counted."""
    times = []
    for _ in range(RUNS + 1):
        began = time.perf_counter()
        status = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False).returncode
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:]), status


def main(options: argparse.Namespace, work: Path) -> bool:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    env["GATECREW_DATA_DIR"] = str(work / "data")
    print(f"{os.cpu_count()} cores, {platform.machine()}, load {os.getloadavg()[0]:.1f}\n")
    print("| case | plain run | verify | target | met |\n|---|---|---|---|---|")
    met = 0
    for case in options.chosen:
        folder, plain = check_out(options, case, work, settings=True), work / f"{case['id']}-plain"
        if not plain.exists():
            subprocess.run(["git", "clone", "-q", "-b", "fix", folder, plain], check=True)
            subprocess.run(
                ["sh", "-c", " && ".join(case["setup"])], cwd=plain, check=True, capture_output=True
            )
        suite, _ = seconds(["sh", "-c", case["test"]], plain, env)
        verify = [
            sys.executable,
            "-m",
            "gatecrew",
            "verify",
            "--base",
            "main",
            "--head",
            "fix",
            "--quick",
            "--json",
        ]
        ours, status = seconds(verify, folder, env)
        target = 2.5 * suite + 1
        met += (within := ours <= target and status < 2)
        print(
            f"| {case['id']} | {suite:.2f} s | {ours:.2f} s | {target:.2f} s | {'yes' if within else 'no'} |",
            flush=True,
        )
    print(f"\nWithin the target: {met} of {len(options.chosen)}")
    return met == len(options.chosen)


if __name__ == "__main__":
    options = arguments(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(options, (options.keep or Path(scratch)).resolve()))
