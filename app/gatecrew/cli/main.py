"""The `gatecrew` command. Each subcommand is imported only when it is called."""

import sys

from cyclopts import App, CycloptsError

app = App(name="gatecrew", help="Label an issue; get a pull request whose claims were checked by the host.")
for name, summary in {
    "serve": "Run the GitHub App.",
    "demo": "Play the whole story offline, against a simulated GitHub.",
    "run": "Give the crew a task on a local checkout.",
    "verify": "Measure the evidence for any change. Needs no model.",
    "explain": "Show what a webhook delivery asks for.",
}.items():
    app.command(f"gatecrew.cli.{name}:{name}", name=name, help=summary)


def main() -> None:
    """Exits with 0 for yes, 1 for no, and 2 for could not tell or bad usage."""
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
