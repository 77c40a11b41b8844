"""The `gatecrew` command. Each subcommand is imported only when it is called."""

import atexit
import gc
import sys

from cyclopts import App, CycloptsError, Parameter

app = App(
    name="gatecrew",
    help="Label an issue; get a pull request whose claims were checked by the host.",
    default_parameter=Parameter(negative=()),
)
# A command's own docstring describes its parameters. The rest is here, so that `--help` imports nothing.
for example, summary in {
    "serve --host 0.0.0.0 --port 8000": "Run the GitHub App, with settings from the environment or `.env`.",
    "worker": "Share the App's work, on another machine. Needs PostgreSQL.",
    "doctor": "Check the App, its webhook and repositories, the model, the sandbox and the disk.",
    "demo": "Play the whole story offline, against a simulated GitHub.",
    "run 'Ship an order of $50 free'": "Give the crew a task on a local checkout. It delivers a new branch.",
    "mcp --repo .": "Serve the same crew to an IDE, step by step. Needs no API key.",
    "init": "Write the files that an IDE and the crew use into a local checkout. Overwrites nothing.",
    "verify --base main": "Measure the evidence for any change. Needs no model.",
    "runs --repository acme/shop": "List the server's runs, those that need a person first, or show one.",
    "log --repository acme/shop": "Show what runs decided, what they expected, and what came of it.",
    "backup gatecrew.backup": "Copy the server's database into one file, while it runs.",
    "restore gatecrew.backup": "Fill an empty database, SQLite or PostgreSQL, from a backup.",
    "config .github/gatecrew.yml": "Show a repository's settings as resolved, or what is wrong with them.",
    "explain issue_comment payload.json": "Show what a webhook delivery asks for, as JSON.",
}.items():
    name = example.split()[0]
    app.command(f"gatecrew.cli.{name}:{name}", name=name, help=f"{summary}\n\nExample: `gatecrew {example}`")


def main() -> None:
    """Exits with 0 for yes, 1 for no, and 2 for could not tell or bad usage."""
    # Imports make many objects and little garbage. The usual rate of collection slows a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        app(exit_on_error=False)
    except CycloptsError:
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        from gatecrew.pipeline.value import Problem

        if isinstance(error, Problem):
            print(error, file=sys.stderr)
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(2)
