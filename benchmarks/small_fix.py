"""A crew that makes one small change to the real repository, with few calls and none wasted."""

from pathlib import Path

from benchmarks import project
from benchmarks.project import SOURCE, TESTS
from gatecrew.simulator.model import Call, Reply, call
from tests.stories.story import Story, answer


def _edit(path: str, old: str, new: str) -> Call:
    return call("edit", path=path, old=old, new=new)


_LOOK = [call("symbol", identifier="batched"), call("read", path=SOURCE, start=860, end=900)]
_FILES = [f"{SOURCE}:868-895", f"{TESTS}:982-995"]
_TEST = call("run", command=f"{project.TEST}.BatchedTests")
SCRIPT: dict[str, list[Reply]] = {
    "brief": [
        _LOOK,
        answer(
            headline="batched gets a strict option.",
            document="With `strict=True`, a short last batch raises ValueError. The default stays.",
            criteria=["A short last batch raises ValueError under strict.", "Full batches are unchanged."],
            files=_FILES,
        ),
    ],
    "spec": [
        answer(
            headline="Check each batch's length in _batched.",
            document="Add the keyword `strict` to both forms of `batched`. The alias calls `_batched`.",
            files=_FILES,
        )
    ],
    "build": [
        [_edit(*project.NEW_TESTS), _TEST],
        [*(_edit(*each) for each in project.FIX), _TEST],
        answer(
            headline="batched takes strict.", document="The new tests failed before the change, and pass now."
        ),
    ],
    "adversary": [
        answer(headline="No gap matters.", document="The lines that no test ran need Python 3.12.")
    ],
    "review": [_LOOK, answer()],
    "summary": [answer(headline="batched takes strict.", document="A short last batch can now be refused.")],
}


def prepare(story: Story, folder: Path) -> None:
    story.create(source=project.checkout(folder))
    for task, replies in SCRIPT.items():
        story.crew.on(task, lambda turn, replies=replies: replies[turn.step])
