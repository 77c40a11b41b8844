"""Times `gatecrew demo` from a checkout, a wheel and a git URL, each of the last commit and newly installed.

python -m benchmarks.demo
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent


def uv(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *words], check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["git", "clone", "--quiet", ROOT, folder / "checkout"], check=True)
        uv("build", "--out-dir", folder / "dist", folder / "checkout")
        sources = {
            "checkout": ["--editable", folder / "checkout"],
            "wheel": [*folder.glob("dist/*.whl")],
            "git URL": [f"git+{ROOT.as_uri()}"],
        }
        for index, (source, words) in enumerate(sources.items()):
            environment = folder / str(index)
            uv("venv", environment)
            uv("pip", "install", "--compile-bytecode", "--python", environment, *words)
            began = time.perf_counter()
            demo = [environment / "bin" / "gatecrew", "demo"]
            subprocess.run(
                demo, cwd=folder, env={**os.environ, "TMPDIR": name}, check=True, stdout=subprocess.DEVNULL
            )
            print(f"{source:10} {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main()
