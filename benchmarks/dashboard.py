"""Times the dashboard's pages over HTTP, with many runs in the database.

python -m benchmarks.dashboard [--runs 10000] [--postgresql]
"""

import argparse
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import Connection, Table, insert, select

from gatecrew.settings.storage import StorageSettings
from gatecrew.simulator.github import Simulator
from gatecrew.simulator.model import ScriptedModel
from gatecrew.store import tables
from gatecrew.store.database import servers_location
from gatecrew.store.engines import open_engine
from gatecrew.store.figure_tables import efforts, summaries
from tests.postgres import Postgres
from tests.stories.server import SPEED, Server
from tests.stories.story import FIX, MISTAKE, Crew, Story
from tests.stories.visitor import Visitor

REPOSITORIES, DAYS, TRIES = 20, 90, 15
STATUSES = {"merged": 80, "cancelled": 15, "needs_you": 3, "ready": 1, "working": 1}


def multiply(connection: Connection, count: int, repositories: list[int]) -> None:
    """Copies the one real run's rows, all but its ledger, over the repositories and the days."""

    def rows(table: Table) -> list[dict[str, object]]:
        return [dict(row) for row in connection.execute(select(table)).mappings()]

    chance, (run,), (summary,) = random.Random(1), rows(tables.runs), rows(summaries)
    idle = {"live": False, "advance_at": None, "publish_at": None}
    copies = [(f"{number:016x}", chance.choice(repositories)) for number in range(count)]
    connection.execute(
        insert(tables.runs),
        [{**run, **idle, "id": id, "branch": id, "repository_id": where} for id, where in copies],
    )
    varied = [
        {
            **summary,
            **dict.fromkeys(("started_at", "moved_at"), time.time() - chance.uniform(0, DAYS * 86_400)),
            "run": id,
            "repository_id": where,
            "status": chance.choices(list(STATUSES), list(STATUSES.values()))[0],
            "rounds": 1 + int(chance.expovariate(1)),
            "worked": chance.lognormvariate(6, 0.9),
        }
        for id, where in copies
    ]
    connection.execute(insert(summaries), varied)
    days = [(datetime.now(UTC) - timedelta(back)).date().isoformat() for back in range(1, DAYS)]
    for table in (tables.spend, efforts):
        real = rows(table)
        spread = [
            {**row, "day": day, "repository_id": id} for row in real for day in days for id in repositories
        ]
        connection.execute(insert(table), spread)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--postgresql", action="store_true")
    asked = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shared = {"database_url": stack.enter_context(Postgres()).new_database()} if asked.postgresql else {}
        github = stack.enter_context(Simulator(folder / "github", speed=SPEED))
        model = stack.enter_context(ScriptedModel(Crew()))
        server = stack.enter_context(Server(folder, github, model, access_seconds=60, **shared))
        story = Story(github, model, server)
        story.crew.rounds = [MISTAKE, FIX]
        story.label()
        story.release_gate()
        others = [github.create_repository(f"acme/part-{number}") for number in range(REPOSITORIES)]
        for repository in others:
            repository.person("maintainer", "write")
        visitor = stack.enter_context(Visitor(server, "maintainer"))
        (run,) = visitor.links("/", "/runs/")
        engine = open_engine(servers_location(StorageSettings(data_dir=server.data, **shared)))
        stack.callback(engine.dispose)
        with engine.begin() as connection:
            multiply(connection, asked.runs, [each.id for each in others])
        pages = {
            "now": "/",
            "runs": "/runs",
            "runs, the last page": f"/runs?page={asked.runs // 50}",
            "runs, a search that finds nothing": "/runs?q=nothing",
            "figures, 30 days": "/figures",
            "figures, 90 days": "/figures?days=90",
            "a run": run,
            "its diff": f"{run}/diff",
            "a transcript": visitor.links(run, "/transcripts/")[0],
        }
        for name, path in pages.items():
            seconds = []
            for _ in range(TRIES):
                began = time.perf_counter()
                visitor.read(path)
                seconds.append(time.perf_counter() - began)
            print(f"{name}: {statistics.median(seconds) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
