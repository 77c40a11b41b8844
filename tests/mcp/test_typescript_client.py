"""`gatecrew mcp`, driven by both generations of the official TypeScript client."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from gatecrew.simulator.sample import sample
from gatecrew.stages.library import Library
from tests.checkouts import as_it_is, environment, git, make_dirty, shop
from tests.mcp.ide import BUILT, command
from tests.packages import npm_project
from tests.stories.story import FIX

pytestmark = pytest.mark.slow

CLIENTS = {1: "@modelcontextprotocol/sdk@1.32.3", 2: "@modelcontextprotocol/client@2.6.0"}


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("generation", CLIENTS)
def test_a_run_goes_through_missing_files_a_kill_and_both_gates(tmp_path, generation, transport):
    checkout = shop(tmp_path / "shop")
    make_dirty(checkout)
    before = as_it_is(checkout)
    (tmp_path / "node_modules").symlink_to(npm_project(*CLIENTS.values()) / "node_modules")
    told = {
        "generation": generation,
        "transport": transport,
        "command": command(checkout),
        "checkout": str(checkout),
        "task": "Ship $50 free",
        "answers": {**sample()["answers"], "build": {**BUILT, "proposals": ["shop.py: split it up"]}},
        "files": FIX["write"],
        "decisions": ["reject", "manual"],
    }
    script = shutil.copy(Path(__file__).with_name("ide.mjs"), tmp_path)

    seen = json.loads(
        subprocess.check_output(["node", script], input=json.dumps(told).encode(), env=environment(checkout))
    )

    assert seen["steps"] == [
        "STEP_COMPLETE tech-lead",
        "WAITING_FOR_FILES tech-lead",
        "STEP_COMPLETE architect",
        "STEP_COMPLETE engineer",
        "restart",
        "PIPELINE_PAUSED refactor",
        *(f"STEP_COMPLETE {lens}-reviewer" for lens in ("code", "security", "performance", "fidelity")),
        "STEP_COMPLETE tech-lead",
        "PIPELINE_PAUSED release",
        "STEP_COMPLETE devops",
        "DEPLOYMENT_GUIDE_READY",
        "PIPELINE_COMPLETE",
    ]
    assert {"techLead", "status", "verify", "memory", "resume_gate_decision"} < set(seen["tools"])
    assert seen["prompts"] == list(Library.built_in().startable)
    assert ["split it up" in each for each in seen["dialogs"]] == [True, False]
    outcome = seen["reply"]["outcome"]
    assert (outcome["reason"], outcome["checks"]["evidence"]) == (
        "Evidence, reviews and gates have passed",
        "proven",
    )
    assert git(checkout, "show", f"{outcome['branch']}:shop.py") == FIX["write"]["shop.py"]
    assert as_it_is(checkout) == before
