"""Ledgers as each release wrote them, from runs against the simulator. These files never change."""

import json
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from gatecrew.pipeline.entries import Entry
from gatecrew.pipeline.fold import fold
from gatecrew.pipeline.verdicts import verdict


def holds(now, then):
    """A later release may add fields, and must lose none."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("format", [1])
def test_a_released_ledger_opens_whole_and_keeps_its_verdict(format):
    adapter, file = TypeAdapter(Entry), Path(__file__).with_name("released") / f"ledgers-{format}.jsonl"
    for run in map(json.loads, file.read_text().splitlines()):
        entries = [adapter.validate_json(json.dumps(each)) for each in run["entries"]]

        assert holds([json.loads(each.model_dump_json()) for each in entries], run["entries"])
        assert verdict(fold(entries)).conclusion == run["conclusion"]
