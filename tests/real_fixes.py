"""Real bug fixes from public packages, as git repositories. They are kept beside this repository."""

import fcntl
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CASES = ROOT.parent / "shared" / "real-fixes"
BUILT = ROOT / ".tools" / "real-fixes"


def build(case_id, folder, settings=True):
    """Makes `folder` a checkout with the branches main, fix, tests-only and source-only; gives the case."""
    if not (CASES / "cases.json").exists():
        pytest.skip("needs the real fixes in ../shared/real-fixes")
    case = next(case for case in json.loads((CASES / "cases.json").read_text()) if case["id"] == case_id)
    BUILT.mkdir(parents=True, exist_ok=True)
    built = BUILT / f"{case_id}-{'with' if settings else 'without'}-settings"
    # Cases share their downloads, so one is built at a time.
    with (BUILT / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not built.exists():
            partial = BUILT / "partial"
            shutil.rmtree(partial, ignore_errors=True)
            options = ["--settings"] if settings else []
            subprocess.run([sys.executable, CASES / "checkout", case_id, partial, *options], check=True)
            partial.rename(built)
    shutil.copytree(built, folder, symlinks=True, dirs_exist_ok=True)
    return case
