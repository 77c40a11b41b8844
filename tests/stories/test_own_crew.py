"""A repository's own roles, skills and workflows."""

import re
from pathlib import Path

from gatecrew.simulator.model import call
from tests.stories.server import eventually
from tests.stories.story import edits

MANUAL = Path(__file__).parents[2] / "docs" / "workflows.md"


def from_the_manual():
    """Each file that the manual tells people to write."""
    return dict(re.findall(r"`(\.github/gatecrew/\S+)`:\n\n```\w+\n(.*?)```", MANUAL.read_text(), re.DOTALL))


def test_a_role_a_skill_and_a_workflow_are_added_by_following_the_manual(story):
    def writer(turn):
        steps = [
            call("skill", skill="house_style"),
            call("write", path="shop.py", text=""),
            call("write", path="README.md", text="Better.\n"),
        ]
        return steps[turn.step] if turn.step < 3 else edits()

    files = from_the_manual()
    story.create({path: "\ufeff" + text.replace("\n", "\r\n") for path, text in files.items()})
    story.crew.on("writer", writer)
    story.label("gatecrew:docs")
    pull = story.release_gate()

    assert {path.split("/")[2] for path in files} == {"roles", "tasks", "skills", "workflows"}
    skill, refusal, _ = story.crew.of("writer")[-1].results
    assert "present tense" in skill
    assert "may change documentation" in refusal
    assert story.repo.read(pull, "README.md") == "Better.\n"


def test_a_fault_in_a_workflow_is_named_with_its_file_and_line(story):
    story.create({".github/gatecrew/workflows/mine.yml": "mine:\n  about: x\n  build: {agent: wizard}\n"})
    issue = story.label()

    assert "mine.yml, line 3" in eventually(lambda: issue.replies)[0].body
    assert not story.crew.turns
