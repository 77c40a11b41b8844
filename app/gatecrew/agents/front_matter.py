"""Reads a Markdown file that starts with YAML between two `---` lines."""

from typing import TypeVar

from pydantic import BaseModel

from gatecrew.pipeline.value import Problem
from gatecrew.settings import yaml_file

_Model = TypeVar("_Model", bound=BaseModel)

LARGEST = 32 * 1024


def read(model: type[_Model], data: bytes, name: str) -> tuple[_Model, str]:
    """The front matter, and the text below it."""
    if len(data) > LARGEST:
        raise Problem(f"{name} is larger than {LARGEST // 1024} KB. Shorten it, or split it in two.")
    lines = []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            lines.append(line.decode("utf-8-sig").rstrip())
        except UnicodeDecodeError:
            raise Problem(f"{name}, line {number}: this is not UTF-8. Save the file as UTF-8.") from None
    start = next((index for index, line in enumerate(lines) if line), 0)
    if lines[start : start + 1] != ["---"]:
        raise Problem(f"{name}, line {start + 1}: start the file with front matter, between two `---` lines.")
    if "---" not in lines[start + 1 :]:
        raise Problem(f"{name}, line {start + 1}: the front matter has no end. Add a `---` line below it.")
    end = lines.index("---", start + 1)
    if not (text := "\n".join(lines[end + 1 :]).strip("\n")):
        raise Problem(f"{name}, line {end + 1}: nothing follows the front matter. Write the text below it.")
    # The opening line stays, so that YAML counts lines as an editor does.
    front = lines[:end]
    if all(line.lstrip()[:1] in ("", "#") for line in front[start + 1 :]):
        front = [*front[:start], "{}"]
    return yaml_file.read(model, "\n".join(front).encode(), name), text
