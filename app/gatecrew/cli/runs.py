"""`gatecrew runs`."""

import asyncio
import json as json_module
from collections.abc import Mapping
from typing import Any

from gatecrew.cli.stored import servers_store
from gatecrew.pipeline.state import State
from gatecrew.pipeline.usage import Usage
from gatecrew.pipeline.value import Problem
from gatecrew.pipeline.verdicts import verdict
from gatecrew.render import views
from gatecrew.render.defuse import one_line
from gatecrew.render.words import cost
from gatecrew.store.runs import Run

_SHORT = 8


def runs(run: str = "", /, *, repository: str = "", last: int = 20, json: bool = False) -> None:
    """It reads the server's database, and can be run while the server is.

    Parameters
    ----------
    run
        The start of one run's id, to show what has happened in it.
    repository
        Only this one, as OWNER/NAME.
    last
        How many of the newest runs to list. Those that have not ended are always listed.
    json
        Print one JSON object for each run.
    """
    for record in asyncio.run(_one(run) if run else _listed(repository, last)):
        print(json_module.dumps(record) if json else _shown(record))


async def _listed(repository: str, last: int) -> list[dict[str, Any]]:
    async with servers_store() as store:
        found = {
            run.id: run
            for run in (
                *await store.runs.newest(repository, last),
                *await store.runs.newest(repository, live=True),
            )
        }
        records = [_record(run, await store.ledgers.state(run.id)) for run in found.values()]
    return sorted(records, key=lambda record: (record["needs_a_person"], record["started"]), reverse=True)


async def _one(start: str) -> list[dict[str, Any]]:
    async with servers_store() as store:
        found = await store.runs.starting_with(start)
        if len(found) != 1:
            count = "More than one run has" if found else "No run has"
            raise Problem(f"{count} an id that starts with {start}. `gatecrew runs` lists them.")
        state, entries = await store.ledgers.state(found[0].id), await store.ledgers.entries(found[0].id)
    timeline = [
        {"at": entries[position].at.isoformat(timespec="seconds"), "what": what}
        for position, what in views.happenings(state)
    ]
    return [_record(found[0], state) | {"timeline": timeline}]


def _record(run: Run, state: State) -> dict[str, Any]:
    decided = verdict(state)
    return {
        "run": run.id,
        "repository": run.repository.full_name,
        "number": state.pull or state.started.number,
        "title": state.task.title,
        "workflow": state.workflow.name,
        "started": state.started.at.isoformat(timespec="seconds"),
        "needs_a_person": state.live and decided.conclusion in ("action_required", "failure"),
        "standing": "Merged" if state.merged else decided.reason,
        "spent": state.spent.model_dump(),
    }


def _shown(record: Mapping[str, Any]) -> str:
    where = f"{record['repository']}#{record['number']}" if record["number"] else record["repository"]
    about = f"{record['standing']} ({record['workflow']}, {cost(Usage(**record['spent']))})"
    sign = "!" if record["needs_a_person"] else " "
    lines = [f"{sign} {record['run'][:_SHORT]}  {where} {one_line(record['title'])}"]
    lines += [f"  {each['at'][11:19]}  {one_line(each['what'])}" for each in record.get("timeline", ())]
    return "\n".join([*lines, f"  {'':{_SHORT}}  {one_line(about)}"])
