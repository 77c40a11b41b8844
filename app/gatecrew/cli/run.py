"""`gatecrew run`."""

import asyncio
import getpass
import json as json_module
import logging
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from rich.console import Console

from gatecrew.agents.loop import ModelPlayer
from gatecrew.cli import logs
from gatecrew.cli.dotenv import load_own_dotenv
from gatecrew.cli.local import id_of, workspace_of
from gatecrew.cli.timeline import Timeline
from gatecrew.evidence.local import Checkout
from gatecrew.handlers.commands import Parsed, help_table, parse
from gatecrew.pipeline import export
from gatecrew.pipeline.decisions import Refusal, decide
from gatecrew.pipeline.entries import Cancelled, Started
from gatecrew.pipeline.gates import Gate
from gatecrew.pipeline.intents import Repository, Task
from gatecrew.pipeline.standings import standings
from gatecrew.pipeline.state import State
from gatecrew.pipeline.value import Problem
from gatecrew.pipeline.verdicts import verdict
from gatecrew.render import views
from gatecrew.render.words import cost
from gatecrew.runner import starting
from gatecrew.runner.branch import observe
from gatecrew.runner.crew import Crew
from gatecrew.runner.local import drive
from gatecrew.runner.site import Site
from gatecrew.settings.budget import BudgetSettings
from gatecrew.settings.model import ModelSettings
from gatecrew.settings.storage import StorageSettings
from gatecrew.stages import library
from gatecrew.store.database import Database
from gatecrew.store.ledgers import Ledgers
from gatecrew.store.runs import Run
from gatecrew.store.store import Store
from gatecrew.workspace.mirror import Author, Remote

_AUTHOR = Author("gatecrew", "gatecrew@localhost")


def run(
    text: str,
    /,
    *,
    repo: Path = Path(),
    workflow: str = library.DEFAULT,
    json: bool = False,
    no_sandbox: bool = False,
) -> None:
    """Exits with 0 if all passed, 2 if the run was stopped by a fault or its budget, and 1 otherwise.

    Parameters
    ----------
    text
        What is to be done. Its first line is the title.
    repo
        The checkout. Work starts from the last commit of its current branch.
    workflow
        The workflow to follow.
    json
        Print the outcome as JSON. Progress and questions then go to standard error.
    no_sandbox
        Run the repository's code, and the model's commands, straight on this machine.
    """
    title, _, body = text.strip().partition("\n")
    if not title:
        raise Problem("Say what is to be done.")
    logs.to_terminal(logging.WARNING)
    task = Task(title=title.strip(), body=body.strip(), author=getpass.getuser())
    console = Console(stderr=json, highlight=False)
    state = asyncio.run(_run(task, repo, workflow, no_sandbox, console))
    decided, branch = verdict(state), state.started.branch if state.head else None
    if json:
        checks = {name: standing.outcome for name, standing in standings(state, state.code).items()}
        comment = {"comment": views.outcome(state)} if state.workflow.delivers == "comment" else {}
        outcome = {
            **comment,
            "passed": decided.green,
            "reason": decided.reason,
            "branch": branch,
            "checks": checks,
        }
        print(
            json_module.dumps({**outcome, "rounds": state.round, "spent": state.spent.model_dump()}, indent=2)
        )
    else:
        if state.workflow.delivers == "comment" and not state.stage:
            Timeline(console).quote(views.outcome(state), "")
        where = f" What was committed is on the branch {branch}." if branch else ""
        console.print(f"\n{decided.reason}.{where} Cost: {cost(state.spent)}.", markup=False)
    stopped = state.open_gate and state.open_gate.name in ("stopped", "budget")
    sys.exit(0 if decided.green else 2 if stopped else 1)


async def _run(task: Task, folder: Path, workflow: str, no_sandbox: bool, console: Console) -> State:
    await load_own_dotenv()
    player, timeline = ModelPlayer(ModelSettings.load()), Timeline(console)
    repository, site = await _site(await Checkout.at(folder), no_sandbox)
    footing = await starting.Footing.of(site)
    chosen = footing.library.named(workflow)
    if any(stage.spawn for stage in chosen.stages):
        raise Problem(f"The {workflow} workflow needs issues and pull requests, so it runs only in the App.")
    await player.warm()
    with closing(Database(StorageSettings.load().data_dir / "local.db")) as database:
        store = Store.of(database)
        crew = Crew(store, player, BudgetSettings.load())

        numbers = (
            export.number_of(name.partition("/")[2]) for name in await site.heads(export.branch_of("*"))
        )
        name = await starting.fresh_name(
            site, footing, max(numbers, default=0) + 1, task.title, store.runs, repository.id
        )
        started = Started(
            task=task, workflow=chosen, by=task.author, name=name, code=footing.code, export=footing.export
        )
        begun = await store.ledgers.start(repository, started)
        while True:
            async with timeline.following(store.ledgers, begun.id):
                state = await drive(begun, site, crew)
            gate = state.open_gate
            if not (gate and await _ask(begun, site, store.ledgers, state, gate, timeline, console)):
                return await store.ledgers.state(begun.id)


async def _site(checkout: Checkout, no_sandbox: bool) -> tuple[Repository, Site]:
    branch, path = await checkout.git("branch", "--show-current"), str(checkout.top)
    if not branch:
        raise Problem("The checkout is not on a branch. Switch to the one that the work should start from.")

    async def remote() -> Remote:
        return Remote(path)

    workspace = await workspace_of(checkout, sandboxed=not no_sandbox)
    repository = Repository(
        id=id_of(checkout), installation=0, full_name=path, default_branch=branch, private=True
    )
    return repository, Site(workspace, remote, branch, public=False, author=_AUTHOR, has_ci=False)


async def _ask(
    run: Run, site: Site, ledgers: Ledgers, state: State, gate: Gate, timeline: Timeline, console: Console
) -> bool:
    """False if there is nobody to answer."""
    timeline.quote(views.gate(state, gate), f"The {gate.name} gate")
    while True:
        try:
            line = console.input("> ").strip()
        except EOFError:
            return False
        command = next(iter(parse(line if line.startswith("/") else f"/{line}")), Parsed("help"))
        await observe(run, site, ledgers)
        if (await ledgers.state(run.id)).open_gate != gate:
            timeline.say("gatecrew", "The branch has changed since, so that was not counted.")
            return True
        match command.kind:
            case "help" | "status" | "unclear":
                timeline.quote(
                    {"help": help_table(), "status": views.status(state)}.get(command.kind, command.text), ""
                )
            case "cancel":
                await ledgers.append(run.id, Cancelled(reason="Cancelled at the prompt"))
                return True
            case (
                "revise"
                | "review"
                | "ask"
                | "override"
                | "start"
                | "delegate"
                | "rollback"
                | "remember"
                | "forget"
            ):
                timeline.quote(f"`/{command.kind}` works on GitHub only.", "")
            case choice:
                decision = partial(
                    decide, choice=choice, by=state.started.by, text=command.text, named=command.gate
                )
                if not isinstance(outcome := await ledgers.update(run.id, decision), Refusal):
                    return True
                timeline.quote(outcome.text, "")
