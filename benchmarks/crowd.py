"""Many runs at once: at work, or waiting at a gate."""

import json
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from benchmarks.serving import elsewhere
from gatecrew.simulator.model import Reply, Turn, call
from tests.stories.server import eventually
from tests.stories.story import Story

BUSY = "Look through the shop"


def keep_busy(story: Story, installations: int, each: int, seconds_a_call: float) -> None:
    """Returns once all are at work. Each has an agent that reads and searches, turn by turn, without end."""
    begun = set()

    def looking(turn: Turn) -> Reply | None:
        if BUSY not in turn.prompt:
            return None
        begun.add(turn.prompt)
        time.sleep(seconds_a_call)
        if turn.step % 2:
            return call("search", pattern=f"FREE_FROM|step{turn.step}")
        return call("read", path="shop.py", end=turn.step + 1)

    story.crew.on("brief", looking)
    for _ in range(installations):
        other = elsewhere(story)
        other.create()
        for number in range(each):
            other.label(title=f"{BUSY} {other.repo.id}/{number}")
    eventually(lambda: len(begun) >= installations * each, 300)


def quiet(story: Story) -> None:
    """Waits until no run has anything due."""
    eventually(lambda: not story.server.query("SELECT 1 FROM runs WHERE coalesce(advance_at, publish_at)"))


def copy_run(database: Path, run: str, copies: int, repositories: Sequence[tuple[int, str]]) -> None:
    """A run's rows again, spread over repositories with these ids and names. The server must be stopped."""
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.row_factory = sqlite3.Row
        for table in ("runs", "entries", "packs", "published", "summaries"):
            key = "id" if table == "runs" else "run"
            for row in connection.execute(f"SELECT * FROM {table} WHERE {key} = ?", [run]).fetchall():
                made = (
                    _copied(dict(row), key, number, *repositories[number % len(repositories)])
                    for number in range(1, copies + 1)
                )
                connection.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(row.keys())})", made)


def _copied(row: dict, key: str, number: int, repository: int, name: str) -> dict:
    changes = {key: f"{number:08x}{row[key][8:]}", "repository_id": repository}
    changes |= {column: row[column] + 1000 * number for column in ("number", "pull") if column in row}
    changes |= {column: f"{row[column]}-{number}" for column in ("branch", "head") if column in row}
    if "repository" in row:
        changes["repository"] = json.dumps(
            json.loads(row["repository"]) | {"id": repository, "full_name": name}
        )
    return row | changes
