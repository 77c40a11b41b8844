"""The sample shop as a person's checkout, with work in progress."""

import subprocess

from gatecrew.simulator.sample import sample
from tests.stories.server import clean_environment


def git(folder, *words):
    identity = ["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.invalid"]
    return subprocess.run(
        ["git", *identity, *words], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def shop(folder, files=()):
    """Mutants are slow, so the settings leave no time for them."""
    files = {**sample()["files"], **dict(files)}
    files[".github/gatecrew.yml"] += "timeouts: {mutation: 0.001}\n"
    write(folder, files)
    git(folder, "init", "-qb", "trunk")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


def make_dirty(folder, tracked="shop.py"):
    """Something staged, edited again, untracked and ignored."""
    write(folder, {tracked: "staged\r\n"})
    git(folder, "add", tracked)
    write(
        folder,
        {tracked: "and edited é\r\n", "notes/todo.txt": "new", ".git/info/exclude": "*.log\n", "a.log": "x"},
    )
    (folder / "notes" / "link").symlink_to("todo.txt")


def as_it_is(folder):
    """Each file's bytes, mode and time, those of .git too, less the objects and gatecrew's own branches."""
    ours = (".git/objects/", ".git/refs/heads/gatecrew/", ".git/logs/refs/heads/gatecrew/")
    return {
        name: (path.readlink() if path.is_symlink() else path.read_bytes(), about.st_mode, about.st_mtime_ns)
        for path in folder.rglob("*")
        if not (name := str(path.relative_to(folder))).startswith(ours) and not path.is_dir()
        for about in [path.lstat()]
    }


def environment(checkout, model=None):
    data = {"GATECREW_DATA_DIR": str(checkout.parent / "data"), "LOGNAME": "maintainer"}
    return {**clean_environment(), **(model.environment if model else {}), **data}
