"""`gatecrew explain`: what a delivery asks for."""

import json
import sys
from pathlib import Path

from gatecrew.handlers import read
from gatecrew.pipeline.value import Problem


def explain(event: str, payload: Path, /) -> None:
    """Exits with 0 if the delivery asks for something, 1 if not, and 2 if it cannot be read.

    Parameters
    ----------
    event
        The delivery's X-GitHub-Event header, such as issues or issue_comment.
    payload
        A file that holds its JSON body, from Recent Deliveries in the App's advanced settings.
    """
    try:
        body = payload.read_bytes()
    except OSError as error:
        raise Problem(f"Cannot read {payload}: {error.strerror}.") from None
    # As an editor or PowerShell saved it: perhaps with a byte order mark, or as UTF-16.
    asked = read(event, body.decode(json.detect_encoding(body), errors="replace").encode())
    print(json.dumps(asked.model_dump(mode="json", exclude={"reason"} if asked.intents else None), indent=2))
    sys.exit(0 if asked.intents else 1)
