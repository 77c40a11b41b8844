"""`gatecrew --help`, and each command's."""

import io
import re
import shlex
import subprocess
import sys

import pytest
from rich.console import Console

from gatecrew.cli.main import app

COMMANDS = [name for name in app if not name.startswith("-")]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_commands_help_has_an_example_that_it_accepts(name):
    console = Console(file=io.StringIO(), width=200)

    app.help_print([name], console=console)

    example = shlex.split(re.search(r"^Example: gatecrew (.*)", console.file.getvalue(), re.MULTILINE)[1])
    command = app.parse_args(example, exit_on_error=False)[0]
    assert command.__module__ == f"gatecrew.cli.{name}"


def test_the_list_of_commands_imports_none_of_them():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gatecrew", "--help"], capture_output=True, text=True
    )

    assert all(f" {name} " in ran.stdout for name in COMMANDS)
    assert set(re.findall(r"\| +(gatecrew\S*|pydantic)$", ran.stderr, re.MULTILINE)) == {
        "gatecrew",
        "gatecrew.cli",
        "gatecrew.cli.main",
    }
