"""`gatecrew config`."""

import json
import sys
from pathlib import Path

from gatecrew.pipeline.value import Problem
from gatecrew.settings import repository


def config(file: Path | None = None, /) -> None:
    """Exits with 0 if the settings are valid, 1 if not, and 2 if the file cannot be read.

    Parameters
    ----------
    file
        By default .github/gatecrew.yml in this folder; without one, the defaults are shown.
    """
    path = file or Path(repository.PATH)
    try:
        data = path.read_bytes() if file or path.exists() else None
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}.") from None
    try:
        settings = repository.parse(data)
    except Problem as problem:
        print(str(problem).replace(repository.PATH, str(path)), file=sys.stderr)
        sys.exit(1)
    print(json.dumps(settings.model_dump(mode="json"), indent=2, ensure_ascii=False))
