"""`gatecrew config`."""

import sys
from pathlib import Path

from gatecrew.pipeline.value import Problem
from gatecrew.settings import repository


def config(file: Path | None = None, /, *, defaults: Path | None = None, schema: bool = False) -> None:
    """Exits with 0 if the settings are valid, 1 if not, and 2 if a file cannot be read.

    Parameters
    ----------
    file
        By default .github/gatecrew.yml in this folder; without one, the defaults are shown.
    defaults
        A copy of the file in the owner's .github repository, over which FILE is laid.
    schema
        Print the JSON Schema of the file instead.
    """
    if schema:
        from gatecrew.settings.schema import text

        print(text(), end="")
        return
    given = [(str(path), _contents(path)) for path in (defaults, file) if path]
    here = {name: _contents(Path(name)) for name in repository.PATHS if not file and Path(name).exists()}
    try:
        settings = repository.read(*given, *repository.one_of(here))
    except Problem as problem:
        print(problem, file=sys.stderr)
        sys.exit(1)
    sys.stdout.buffer.write(f"{settings.model_dump_json(indent=2)}\n".encode())  # JSON is UTF-8 in any locale


def _contents(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}.") from None
