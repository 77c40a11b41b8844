"""A repository's own workflows, checked on load."""

import pytest

from gatecrew.pipeline.value import Problem
from gatecrew.stages.library import Library
from tests.stages import diagrams

PATH = ".github/gatecrew/workflows/mine.yml"


def test_the_manual_draws_every_workflow_as_it_is():
    assert diagrams.PAGE.read_text() == diagrams.page(), "python -m tests.stages.diagrams"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "mine:\n  about: x\n  a: {agent: wizard}\n",
            "line 3: Workflow mine, stage a: there is no role named wizard",
        ),
        ("mine:\n  about: x\n  build: {agent: engineer, writs: source}\n", "line 3: .* writs"),
        ("mine:\n  about: x\n  build: engineer\n", "line 3: .* write it as a mapping"),
        ("mine:\n  about: x\n  build: {agent: engineer, allow: git}\n", "line 3: .* never allowed"),
        ("mine:\n  about: x\n  a: {use: nothing}\n", "line 3: .* no workflow named nothing"),
        ("mine:\n  about: x\n  a: {gate: plan}\n  a: {gate: plan}\n", "line 4: .* duplicate key"),
        ("mine:\n  about: x\n\ta: {gate: plan}\n", "line 3: this is not valid YAML"),
        ("mine:\n  about: x\n  a: {gate: plan}\n  events: {revise: a}\n", "line 4: .* writes nothing"),
        ("mine:\n  about: x\n  delivers: cake\n  a: {gate: plan}\n", "line 3: .* delivers"),
        ("mine:\n  a: {gate: plan}\n", "line 2: nothing can start mine"),
        ("Mine:\n  about: x\n", "line 1: .* lower case"),
        ("- a\n", "line 1: write a workflow's name"),
        ("mine:\n  about: café\n".encode("latin-1"), "line 2: this is not UTF-8"),
        (
            "released:\n  release: {gate: release, back: {reject: nowhere}}\n",
            "line 2: .* not an earlier stage",
        ),
    ],
)
def test_a_fault_names_its_file_and_line(text, words):
    with pytest.raises(Problem, match=f"^{PATH}, {words}"):
        Library.of({PATH: text if isinstance(text, bytes) else text.encode()})


def test_a_part_of_its_own_changes_the_workflows_that_use_it():
    library = Library.of({PATH: b"agreed:\n  plan: {gate: plan, back: {reject: $plan}}\n"})

    assert not library.named("implement").stages[2].when
    assert Library.built_in().named("implement").stages[2].when


def test_a_gate_before_a_stage_that_no_workflow_has_is_refused():
    assert "before-reviews" in Library.of({}, ["reviews"]).named("debug").names
    with pytest.raises(Problem, match="`gate_before` names `biuld`"):
        Library.of({}, ["biuld"])
