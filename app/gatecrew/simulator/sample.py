"""The demo's sample project, and the script that its model follows."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from ruamel.yaml import YAML

from gatecrew.simulator.model import Reply, Turn, call, finish


@cache
def sample() -> Mapping[str, Any]:
    loaded: Mapping[str, Any] = YAML(typ="safe").load(files(__package__).joinpath("sample.yml").read_bytes())
    return loaded


def script(turn: Turn, rounds: Sequence[Mapping[str, Any]] | None = None) -> Reply:
    if turn.task != "build":
        return finish(**sample()["answers"][turn.task])
    rounds = rounds or sample()["rounds"]
    work = rounds[min(turn.round, len(rounds)) - 1]
    if turn.step == 0:
        return [call("write", path=path, text=text) for path, text in work["write"].items()]
    return finish(headline=work["headline"], document=work["document"])
