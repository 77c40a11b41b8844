"""Test data that others publish, installed by package name and never committed."""

import fcntl
import subprocess
import tarfile
from pathlib import Path

PACKAGES = Path(__file__).parent.parent / ".tools" / "packages"


def npm_project(*specs):
    """A folder whose node_modules has these packages, with what they depend on."""
    folder = PACKAGES / "+".join(specs).replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            subprocess.run(
                ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, *specs], check=True
            )
            (folder / "installed").touch()
    return folder


def npm_package(spec):
    """The unpacked files of `name@version`."""
    folder = PACKAGES / spec.replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "package").exists():
            subprocess.run(["npm", "pack", "--silent", spec], cwd=folder, check=True, capture_output=True)
            with tarfile.open(next(folder.glob("*.tgz"))) as archive:
                archive.extractall(folder / "partial", filter="data")
            (folder / "partial" / "package").rename(folder / "package")
    return folder / "package"
