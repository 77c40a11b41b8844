"""Tests that run wild, as `gatecrew verify` reports them. Each would end by itself if its limit failed."""

import json
import sys

import pytest

from tests.toolchains.sample import Checkout

LIMITS = {
    "GATECREW_SANDBOX_PATHS": sys.prefix,
    "GATECREW_SANDBOX_PROCESSES": "32",
    "GATECREW_SANDBOX_DISK": "200MB",
    "GATECREW_SANDBOX_OUTPUT": "5MB",
}
HEAD = "import os, tempfile, time, unittest\nclass Shop(unittest.TestCase):\n  def test_it(self):\n    "
SLOWLY = "; time.sleep(0.01)"


def verify(folder, body, runner="unittest", seconds=60):
    settings = {
        "commands": {"setup": "true", "test": f"{sys.executable} -m {runner}"},
        "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        "timeouts": {"test": seconds},
    }
    files = {".github/gatecrew.yml": json.dumps(settings), "test_shop.py": HEAD + "pass\n"}
    checkout = Checkout.of(folder, files)
    checkout.write({"test_wild.py": f"{HEAD}{body}\n"})
    return checkout.verify("--quick", **LIMITS)


def test_one_that_hangs_is_stopped_and_named(tmp_path):
    answer = verify(tmp_path, "time.sleep(100)", seconds=3)

    assert answer["verdict"] == "failed"
    assert "ran past the time limit. The test test_wild.Shop.test_it was running" in answer["headline"]


@pytest.mark.parametrize(
    ("body", "runner", "words"),
    [
        ("for n in range(300): os.fork() or os._exit(time.sleep(30) or 0)", "unittest", "more processes"),
        (f"for n in range(250): open(f'{{n}}', 'wb').write(bytes(2**22)){SLOWLY}", "unittest", "to disk"),
        (
            f"for f in [tempfile.TemporaryFile() for n in range(250)]: f.write(bytes(2**22)){SLOWLY}",
            "unittest",
            "to disk",
        ),
        ("for n in range(2**10): print('x' * 2**20)", "unittest", "printed more"),
        (f"for n in range(600): print('x' * 2**18){SLOWLY}", "pytest", "printed more"),
    ],
    ids=[
        "forks",
        "fills",
        "fills with nameless files",
        "prints",
        "prints into a capture that the disk could hold",
    ],
)
def test_one_that_passes_a_limit_is_stopped_and_reported_as_that(tmp_path, body, runner, words):
    answer = verify(tmp_path, body, runner)

    assert answer["verdict"] == "failed"
    assert answer["headline"].startswith("The tests were stopped")
    assert words in answer["headline"]
    assert len(json.dumps(answer)) < 20_000


def test_one_that_reads_outside_its_tree_finds_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    outside = [str(tmp_path / name) for name in ("notes.txt", "shop", "data")]

    answer = verify(tmp_path, f"assert [*filter(os.path.exists, {[*outside, __file__, '.']})] == ['.']")

    assert (answer["verdict"], answer["passed"]) == ("no_code_change", 2)
