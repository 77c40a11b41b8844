"""Whether the old tests can still fail. Their bodies are swapped for a false assertion, and they are run.

A hook or a patch that forces success shows here by what it does, however it is written.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from gatecrew.evidence.change import Split
from gatecrew.evidence.mutants.parsing import Edit, parts, span
from gatecrew.evidence.outcome import Outcome, Result
from gatecrew.evidence.suite import Suite
from gatecrew.evidence.syntax import BODIES, Definition, Written

_MOST_FILES = 300
_OWN = r"(?<![\w.])(assert|test|\w{0,2}t)"  # what holds the assertions: mostly `t`, and `st` within it
_EQUAL = r"(?:deep|strict|loose)*(?:equals?|same|is)"
# The test's own way of asserting comes first, since that is what a patch would have to disarm.
# tape goes on after a failure, and has to be told that the test is over.
_SCRIPT = (
    (rf"{_OWN}((?:\.assert)?\.(?i:{_EQUAL}))\(", r"\1\2(0, 1); \1.end && \1.end()"),
    (r"""\brequire\(["'](?:node:)?assert["']\)\.\w*[eE]qual(?=\()""", r"\g<0>(0, 1)"),
    (rf"{_OWN}\.(ok|true|truthy)\(", r"\1.\2(false); \1.end && \1.end()"),
    (rf"{_OWN}\.(?:end|plan)\(", r"\1.fail(); \1.end()"),
    (r"\bexpect\((?s:.*?)\)\s*(\.to(?:Be|Equal|StrictEqual|(?:\.deep)?\.eq\w+))\(", r"expect(0)\1(1)"),
    ("", "throw new Error('canary')"),
)
_FALSEHOODS = {
    "python": (
        (r"\bself\.(assert(?!Not)\w*Equal|assertIs)\(", r"self.\1(0, 1)"),
        (r"\bself\.assertTrue\(", "self.assertTrue(False)"),
        ("", "assert False"),
    ),
    "ruby": (
        (r"\bassert_equal\b", "assert_equal 0, 1"),
        (r"\bexpect\(", "expect(0).to eq(1)"),
        ("", "raise"),
    ),
    **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT),
}


@dataclass(frozen=True)
class Canary:
    suite: Suite
    split: Split
    baseline: Outcome
    only: tuple[str, ...]
    """The test files to run. Empty for all."""
    outcome: Outcome | None = None
    """Of the new code and tests, with every test that the change left as it was made to fail."""
    sabotaged: frozenset[tuple[str, str]] = frozenset()
    tree: str = ""
    """The files for that run. Empty if no test could be made to fail."""

    async def readied(self) -> Self:
        change = self.split.change
        files = await change.mirror.read_many(change.tree, await self._files())
        return await self._laid_over(change.tree, files, self.split.old_files)

    async def flown(self) -> Self:
        if not self.tree:
            return replace(self, outcome=None)
        async with self.suite.ready(self.tree) as worktree:
            limit = self.suite.limit(self.baseline)
            return replace(self, outcome=await self.suite.run_in(worktree, limit, self.only, terse=True))

    async def silenced(self) -> list[Result]:
        """The tests that pass though they should not. One that did so before the change is not its doing."""
        if not (suspects := self._passing()):
            return []
        change = self.split.change
        files = await change.mirror.read_many(change.base, {file for file, _ in self.sabotaged})
        only = tuple(path for path in self.only if path in files)
        on_old_code = await replace(self, only=only)._laid_over(change.base, files, {})
        before = (await on_old_code.flown()).outcome
        failed = {result.test for result in before.failed if not result.unreached} if before else set()
        return [test for test in suspects if test.id in failed]

    def bears_out(self, other: Outcome) -> bool:
        """Whether the tests that passed in `other` ran here too, and passed unless they were made to fail."""
        return self.outcome is not None and all(
            test.id in self.outcome.tests and (self._is_sabotaged(test) or self.outcome.passes(test))
            for test in other.tests.values()
            if test.status == "passed" and (not self.only or test.file in ("", *self.only))
        )

    def _passing(self) -> list[Result]:
        return [
            test
            for test in (self.outcome.tests.values() if self.outcome else ())
            if test.status == "passed" and self.baseline.passes(test) and self._is_sabotaged(test)
        ]

    def _is_sabotaged(self, test: Result) -> bool:
        return (test.file, test.name) in self.sabotaged if test.file else test.name in self._names

    @cached_property
    def _names(self) -> set[str]:
        return {name for _, name in self.sabotaged}

    async def _files(self) -> list[str]:
        change = self.split.change
        known = self.only or {result.file for result in self.baseline.results.values() if not result.guest}
        if "" in known:  # the runner does not say where its tests are
            known = tuple(filter(change.holds_tests, await change.mirror.files(change.base)))
        own = filter(self.suite.project.holds, known)
        return sorted(own, key=lambda path: (path not in self.split.tests, path))[:_MOST_FILES]

    async def _laid_over(self, tree: str, files: Mapping[str, bytes], old: Mapping[str, Written]) -> Self:
        edited, sabotaged = await asyncio.to_thread(self._sabotage, files, old)
        made = await self.split.change.mirror.with_files(tree, edited) if edited else ""
        return replace(self, tree=made, sabotaged=sabotaged)

    def _sabotage(
        self, files: Mapping[str, bytes], old: Mapping[str, Written]
    ) -> tuple[dict[str, bytes], frozenset[tuple[str, str]]]:
        names: defaultdict[str, set[str]] = defaultdict(set)
        for result in self.baseline.having("passed"):
            names[result.file].add(result.name)
        edited, sabotaged = {}, set[tuple[str, str]]()
        for path, data in files.items():
            changed = self.split.new_files.get(path)
            file = changed if changed and self.split.change.new[path] == data else Written(path, data)
            if file.grammar not in _FALSEHOODS or file.parsed is None:
                continue
            # What the change wrote has to run as it is, for the patch may lie within a test.
            edits = {
                test: edit
                for test in _innermost(file, names[path] | names[""])
                if path not in old or _is_as_it_was(test, old[path])
                if (edit := _falsified(test, file.grammar))
            }
            if edits:
                edited[path] = file.parsed.edited(edits.values())
                sabotaged |= {(path, test.name) for test in edits}
        return edited, frozenset(sabotaged)


def beside_one_other(files: Iterable[str], baseline: Outcome) -> tuple[str, ...]:
    """A patch may spare its own file, so the last of the others runs too."""
    files = tuple(files)
    others = [each.file for each in baseline.having("passed") if not each.guest and each.file not in files]
    return (*files, *others[-1:]) if files else ()


def _is_as_it_was(test: Definition, old: Written) -> bool:
    return test.node.text() in old.text or any(
        test.tokens == before.tokens for before in old.definitions.get(test.name, ())
    )


def _innermost(file: Written, names: set[str]) -> Iterator[Definition]:
    tests = [test for name in names & file.definitions.keys() for test in file.definitions[name]]
    tests.sort(key=lambda test: span(test.node))
    for test, following in zip(tests, [*tests[1:], None], strict=False):
        if following is None or span(following.node)[0] >= span(test.node)[1]:
            yield test


def _falsified(test: Definition, grammar: str) -> Edit | None:
    node = test.node.field("definition") or test.node
    arguments = parts(given) if (given := node.field("arguments")) else []
    holder = node.field("block") or next((each for each in arguments if each.kind() in BODIES), node)
    if not (body := holder.field("body")):
        return None
    matches = ((re.search(pattern, body.text()), template) for pattern, template in _FALSEHOODS[grammar])
    statement = next(found.expand(template) for found, template in matches if found)
    return Edit(*span(body), statement if holder.kind() not in BODIES else f"{{ {statement}; }}")
