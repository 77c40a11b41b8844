"""`gatecrew run`."""

import asyncio
import logging
import shlex
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from json import dumps
from pathlib import Path

from rich.console import Console

from gatecrew.agents.loop import ModelPlayer
from gatecrew.cli import logs, prompt
from gatecrew.cli.dotenv import load_own_dotenv
from gatecrew.cli.local import id_of, workspace_of
from gatecrew.cli.timeline import Timeline
from gatecrew.evidence.local import Checkout
from gatecrew.pipeline.intents import Task
from gatecrew.pipeline.value import Problem
from gatecrew.render.defuse import one_line
from gatecrew.render.words import cost
from gatecrew.runner.local import Driver, members_of
from gatecrew.runner.outcome import Outcome, Question, outcome_of, question_in
from gatecrew.runner.workshop import LOCAL_FILE, LONGEST_TEXT, Workshop, task_of
from gatecrew.settings.budget import BudgetSettings
from gatecrew.settings.model import ModelSettings
from gatecrew.settings.storage import StorageSettings
from gatecrew.stages import library
from gatecrew.store.database import Database
from gatecrew.store.runs import Run
from gatecrew.store.store import Store

_EXIT_STATUS = {"passed": 0, "error": 2}
_WORDS = {"approve": "/approve {gate}", "reject": "/reject WHY", "answer": "/answer TEXT"}


def run(
    text: str = "",
    /,
    *,
    repo: Path = Path(),
    workflow: str = "",
    plan: bool = False,
    resume: bool = False,
    answer: str = "",
    json: bool = False,
    no_sandbox: bool = False,
) -> None:
    """Exits with 0 if all passed, 2 if a fault or the budget stopped the run, and 1 otherwise.

    Parameters
    ----------
    text
        What is to be done, with a title as its first line. `-` reads it from standard input.
        With `--resume`, the run's number or name: by default, the newest that is unfinished.
    repo
        The checkout. Work starts from the last commit of its current branch.
    workflow
        The workflow to follow, if not `feature`.
    plan
        Stop at the plan gate before any code is written.
    resume
        Go on with a run that was interrupted, or that waits at a gate.
    answer
        With `--resume`, a command for the open gate, such as `/approve release`.
    json
        Print the outcome as JSON. Progress and questions then go to standard error.
    no_sandbox
        Run the repository's code, and the model's commands, straight on this machine.
    """
    logs.to_terminal(logging.WARNING)
    sitting = _Sitting(repo, no_sandbox, Console(stderr=json, highlight=False))
    try:
        if answer and not resume:
            raise Problem("--answer is for a run that waits at a gate. Add --resume.")
        if resume and (workflow or plan):
            raise Problem("A run keeps its workflow. Leave out --workflow and --plan, or --resume.")
        wish = text if resume else _Wish(task_of(_read(text)), workflow or library.DEFAULT, plan)
        outcome, question = asyncio.run(sitting.sit(wish, answer))
    except Problem as problem:
        if json:
            nothing = {"verdict": "error", "passed": False, "branch": None, "branches": [], "gate": None}
            print(dumps({"run": sitting.name or None, **nothing, "reason": str(problem)}, indent=2))
        raise
    except KeyboardInterrupt:
        if sitting.name:
            print(f"\nStopped. To go on: {sitting.resuming(sitting.name)}", file=sys.stderr)
        raise
    if json:
        gate = question and {
            "name": question.gate.name,
            "run": question.state.started.name,
            "question": question.text,
            "answers": sitting.answers(question),
        }
        print(dumps({**outcome.model_dump(), "gate": gate}, indent=2))
    else:
        sitting.sum_up(outcome, question)
    sys.exit(_EXIT_STATUS.get(outcome.verdict, 1))


def _read(text: str) -> str:
    if text != "-":
        return text
    return sys.stdin.buffer.read(4 * LONGEST_TEXT + 4).decode(errors="surrogateescape")


@dataclass(frozen=True)
class _Wish:
    task: Task
    workflow: str
    plan: bool


class _Sitting:
    """One use of the command, from its first line to its last."""

    def __init__(self, repo: Path, no_sandbox: bool, console: Console) -> None:
        self._repo, self._no_sandbox, self._console = repo, no_sandbox, console
        self._timeline = Timeline(console)
        self.name = ""

    async def sit(self, wish: _Wish | str, answer: str) -> tuple[Outcome, Question | None]:
        await load_own_dotenv()
        player, checkout = ModelPlayer(ModelSettings.load()), await Checkout.at(self._repo)
        workspace = await workspace_of(checkout, sandboxed=not self._no_sandbox)
        with closing(Database(StorageSettings.load().data_dir / LOCAL_FILE)) as database:
            store = Store.of(database)
            workshop = Workshop(checkout, id_of(checkout), workspace, store, BudgetSettings.load())
            if isinstance(wish, str):
                run = await workshop.find(wish)
            else:
                await player.warm()
                run = await workshop.start(wish.task, wish.workflow, ["run.plan"] * wish.plan)
            async with workshop.holding(run) as driver:
                members = await members_of(driver.root, store)
                self.name = members[0][1].started.name
                if isinstance(wish, str):
                    for each, state in members:
                        self._timeline.skip_to(each.id, state)
                    self._timeline.say("gatecrew", f"goes on with {self.name}")
                if answer:
                    await self._answer(driver, run, answer)
                return await self._drive(driver, player, run)

    async def _answer(self, driver: Driver, run: Run, answer: str) -> None:
        question = question_in(await members_of(driver.root, driver.store), run.id)
        run = question.run if question and not run.parent else run
        if refusal := await prompt.obey(driver, run, await driver.store.ledgers.state(run.id), answer):
            raise Problem(refusal.text)

    async def _drive(self, driver: Driver, player: ModelPlayer, run: Run) -> tuple[Outcome, Question | None]:
        while True:
            async with self._timeline.following(driver.store.ledgers, driver.root.id):
                await driver.side_by_side(player)
            members = await members_of(driver.root, driver.store)
            if question := question_in(members, run.id):
                whose = f" of {question.state.started.branch}" if question.run.parent else ""
                self._timeline.quote(question.text, f"The {question.gate.name} gate{whose}")
            if not (question and sys.stdin.isatty() and await self._ask(driver, question)):
                return outcome_of(members), question

    async def _ask(self, driver: Driver, question: Question) -> bool:
        """False if the person leaves it for later."""
        prompt.drop_typeahead()
        while (await driver.store.ledgers.state(question.run.id)).open_gate == question.gate:
            self._console.print("> ", end="")
            if (line := await prompt.read_line()) is None:
                return False
            if refusal := await prompt.obey(driver, question.run, question.state, line):
                self._timeline.quote(refusal.text, "")
        return True

    def resuming(self, name: str, *more: str) -> str:
        repo = ["--repo", str(self._repo)] if self._repo != Path() else []
        unboxed = ["--no-sandbox"] * self._no_sandbox
        return shlex.join(["gatecrew", "run", *repo, *unboxed, "--resume", name, *more])

    def answers(self, question: Question) -> Mapping[str, str]:
        """The command line for each choice."""
        gate, name = question.gate, question.state.started.name
        return {
            choice: self.resuming(name, "--answer", _WORDS.get(choice, f"/{choice}").format(gate=gate.name))
            for choice in (*gate.choices, "cancel")
        }

    def sum_up(self, outcome: Outcome, question: Question | None) -> None:
        if outcome.comment:
            self._timeline.quote(outcome.comment, "")
        lines = ["", f"{one_line(outcome.reason).rstrip('.')}. Cost: {cost(outcome.spent)}."]
        if outcome.branches:
            lines.append(f"What was committed is on {', '.join(outcome.branches)}.")
        if question:
            lines.append("To answer, run one of:")
            lines += [f"  {command}" for command in self.answers(question).values()]
        elif outcome.verdict == "waiting":
            lines.append(f"Then go on with: {self.resuming(outcome.run)}")
        self._console.print("\n".join(lines), markup=False, emoji=False, soft_wrap=True)
