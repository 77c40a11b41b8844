import json
import subprocess
import sys
from pathlib import Path

from gatecrew.cli.main import app


def config(folder, *words):
    command = [sys.executable, "-m", "gatecrew", "config", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_config_answers_yes_no_or_could_not_tell(tmp_path):
    (tmp_path / "good.yml").write_bytes("\ufeffprotected_paths: café/**\r\n".encode())
    (tmp_path / "bad.yml").write_text("budget: {run_usd: 5}\ncomands: {test: pytest}\n")

    good, bad, missing, none = (
        config(tmp_path, *name) for name in (["good.yml"], ["bad.yml"], ["gone.yml"], [])
    )

    assert (good.returncode, json.loads(good.stdout)["protected_paths"]) == (0, ["café/**"])
    assert (bad.returncode, bad.stdout) == (1, "")
    assert bad.stderr == "bad.yml, line 2: `comands` is not a setting. Did you mean `commands`?\n"
    assert (missing.returncode, none.returncode, json.loads(none.stdout)["bare_commands"]) == (2, 0, True)


def test_config_finds_either_spelling_and_lays_it_over_the_defaults(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github/gatecrew.yaml").write_text("review: advisory\n")
    (tmp_path / "owner.yml").write_text("review: {nits: 1}\n")

    app(["config", "--defaults", "owner.yml"], result_action="return_value")

    review = json.loads(capsys.readouterr().out)["review"]
    assert (review["mode"], review["nits"]) == ("advisory", 1)


def test_the_committed_schema_is_the_one_that_config_prints(capsys):
    app(["config", "--schema"], result_action="return_value")

    committed = (Path(__file__).parents[2] / "docs/gatecrew.schema.json").read_text()
    assert capsys.readouterr().out == committed, "run: gatecrew config --schema > docs/gatecrew.schema.json"
