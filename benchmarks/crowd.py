"""Many runs at once: at work, or waiting at a gate."""

import sqlite3
import time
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


def copy_run(database: Path, run: str, copies: int, repositories: int = 1) -> None:
    """Every row of a run again, under other ids and numbers. No server may be using the database."""
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.row_factory = sqlite3.Row
        for (table,) in connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            columns = [column["name"] for column in connection.execute(f"PRAGMA table_info({table})")]
            key = "id" if table == "runs" else "run"
            if key not in columns:
                continue
            rows = connection.execute(f"SELECT * FROM {table} WHERE {key} = ?", [run]).fetchall()
            connection.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                (
                    list(_copied(dict(row), key, number, number % repositories).values())
                    for number in range(1, copies + 1)
                    for row in rows
                ),
            )


def _copied(row: dict, key: str, number: int, place: int) -> dict:
    changes = {key: f"{number:08x}{row[key][8:]}"}
    changes |= {name: row[name] + 1000 * number for name in ("number", "pull") if name in row}
    changes |= {name: f"{row[name]}-{number}" for name in ("branch", "head") if name in row}
    if place and "repository_id" in row:
        changes["repository_id"] = moved = row["repository_id"] + 10**9 * place
        if "repository" in row:
            named = row["repository"].replace("/shop", f"/shop-{place}")
            changes["repository"] = named.replace(f'"id":{row["repository_id"]},', f'"id":{moved},')
    return row | changes
