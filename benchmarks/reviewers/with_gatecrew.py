"""Reviews a checkout's branches against `main` with the review stage alone, and prints the seconds.

with_gatecrew.py review LENS,LENS BRANCH...
"""

import time
from pathlib import Path

from gatecrew.agents.loop import ModelPlayer
from gatecrew.cli.main import app, main
from gatecrew.cli.workshop import workshop_at
from gatecrew.pipeline.entries import Export, Started
from gatecrew.pipeline.intents import Repository, Task
from gatecrew.pipeline.standings import standings
from gatecrew.settings.model import ModelSettings
from gatecrew.stages.library import Library


@app.command
async def review(named: str, /, *branches: str) -> None:
    lenses = named.split(",")
    built_in, player = Library.built_in(), ModelPlayer(ModelSettings.load())
    library = Library(built_in.catalog, {"lenses": {"delivers": "checks", "reviews": {"review": lenses}}})
    async with workshop_at(Path(), sandboxed=True) as workshop:
        site = await workshop.site("main")
        repository = Repository(
            id=workshop.id, installation=0, full_name="project", default_branch="main", private=True
        )
        for branch in branches:
            began = time.perf_counter()
            started = Started(
                task=Task(title=branch, body=""),
                workflow=library.workflow("lenses"),
                by="member",
                name=branch,
                code=await site.code_at(await site.tip(branch), "main", {}),
                export=Export(commit="none"),
            )
            run = await workshop.store.ledgers.start(repository, started)
            async with workshop.holding(run) as driver:
                await driver.side_by_side(player)
            state = await workshop.store.ledgers.state(run.id)
            found = standings(state, state.code)
            assert all(found[lens].conclusion == "success" for lens in lenses), state.open_gate
            print("seconds", time.perf_counter() - began)
    await player.close()


main()
