import json
import subprocess
import sys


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
