"""A run in this process, on a checkout on this machine."""

import asyncio

from gatecrew.pipeline.state import State
from gatecrew.pipeline.steps import Step
from gatecrew.runner.advance import advance
from gatecrew.runner.branch import deliver
from gatecrew.runner.crew import Crew
from gatecrew.runner.site import Site
from gatecrew.store.runs import Run


async def drive(run: Run, site: Site, crew: Crew) -> State:
    """Works until the run ends, or a gate opens."""
    running: dict[str, asyncio.Task[None]] = {}

    async def open_site() -> Site:
        return site

    async def start(step: Step) -> None:
        running[step.id] = tasks.create_task(crew.perform(run, step.id, open_site))

    async def stop(step_id: str) -> None:
        running.pop(step_id).cancel()

    async with asyncio.TaskGroup() as tasks:
        while True:
            await deliver(run, site, crew.store.ledgers)
            state = await crew.store.ledgers.state(run.id)
            if await advance(state, running, start, stop):
                await asyncio.wait(running.values(), return_when=asyncio.FIRST_COMPLETED)
            elif not state.shipment or state.over or state.holdup:
                return state
