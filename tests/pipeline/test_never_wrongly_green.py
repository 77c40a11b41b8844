import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gatecrew
from tests.pipeline.world import search

# The file, a guard's text, and what stands there once it is taken out.
GUARDS = {
    "a cancelled run": ("verdicts", "if state.cancelled:", "if False:"),
    "an open gate": ("verdicts", "if gate := state.holdup or state.gate:", "if gate := None:"),
    "stages still to run": ("verdicts", "if state.stage or state.shipment:", "if False:"),
    "every check has looked": ("verdicts", "check not in found or found", "check in found and found"),
    "every check has passed": ("verdicts", 'found[check].conclusion != "success"', "False"),
    "results are of this code": ("verdicts", "if done.code != code:", "if False:"),
    "expectations are agreed": ("verdicts", "if not _agreed(state, done):", "if False:"),
    "CI is awaited": ("verdicts", 'if "awaits_ci" not in done.result.flags:', "if True:"),
    "the decision is on this code": ("verdicts", "and decided.code == code", ""),
    "only reviewed code is pushed": ("routing", "if may_push(state, state.code)", "if True"),
    "a weakness is withheld": ("outcomes", "state.shipment and state.shipment.code == state.code", "False"),
    "a weakness stays found": (
        "verdicts",
        "in state.history if done.code.tree",
        "in state.history[-4:] if done.code.tree",
    ),
    "late results are fenced off": (
        "outcomes",
        "step.id == entry.step",
        'step.part == entry.step.split("@")[0]',
    ),
    "protected files wait": ("outcomes", "if result.protected:", "if False:"),
    "a comment follows its gate": ("decisions", "source.id > gate.comment", "True"),
    "a review follows its gate": ("decisions", "source.at > gate.shown_at", "True"),
    "a review is of the head": ("decisions", "source.commit == state.head.commit", "True"),
    "no decision crosses a push": ("fold", "return carry_on(state) if state.gate else state", "return state"),
    "a push changes the code": ("fold", "if entry.code == known:", "if True:"),
    "cancelling withdraws": ("fold", "if gates and state.cursor > gates[-1]:", "if False:"),
}


def test_no_history_is_green_without_its_evidence_reviews_and_gates():
    greens = search(range(400))

    assert greens > 60, "too few histories reach green for the search to mean anything"


@pytest.mark.slow
@pytest.mark.parametrize("guard", GUARDS)
def test_the_search_notices_when_a_guard_is_taken_out(guard, tmp_path):
    module, text, without = GUARDS[guard]
    shutil.copytree(
        Path(gatecrew.__file__).parent, tmp_path / "gatecrew", ignore=shutil.ignore_patterns("*.pyc")
    )
    file = tmp_path / "gatecrew" / "pipeline" / f"{module}.py"
    assert file.read_text().count(text) == 1
    file.write_text(file.read_text().replace(text, without))

    searched = subprocess.run(
        [sys.executable, "-c", "from tests.pipeline.world import search; search(range(3000))"],
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )

    assert "AssertionError" in searched.stderr
    assert "hold_green_to_the_record" in searched.stderr or "is pushed" in searched.stderr
