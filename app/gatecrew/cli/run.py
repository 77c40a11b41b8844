"""`gatecrew run`."""

import asyncio
import logging
import sys
from json import dumps
from pathlib import Path

_EXIT_STATUS = {"passed": 0, "error": 2}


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
    from rich.console import Console

    from gatecrew.cli import logs
    from gatecrew.cli.sitting import Sitting, Wish
    from gatecrew.pipeline.value import Problem

    logs.to_terminal(logging.WARNING)
    sitting = Sitting(repo, no_sandbox, Console(stderr=json, highlight=False))
    try:
        if answer and not resume:
            raise Problem("--answer is for a run that waits at a gate. Add --resume.")
        if resume and (workflow or plan):
            raise Problem("A run keeps its workflow. Leave out --workflow and --plan, or --resume.")
        wish = text if resume else Wish.of(text, workflow, plan)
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
