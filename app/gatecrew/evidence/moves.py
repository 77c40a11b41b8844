"""Tells a test that was renamed, moved or reformatted from one that is gone."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from gatecrew.evidence.change import Split
from gatecrew.evidence.outcome import Result
from gatecrew.evidence.syntax import Definition, Written, survives

_LONGEST_COMPARED = 3000  # tokens; comparing costs the square


def definition(result: Result, files: Mapping[str, Written]) -> Definition | None:
    """Where a test is written, if that is in one of these files. Some runners do not name the file."""
    if result.file:
        files = {result.file: files[result.file]} if result.file in files else {}
    found = [each for file in files.values() for each in file.definitions.get(result.name, ())]
    if len(found) > 1:
        return max(found, key=lambda each: sum(len(name) for name in each.within if name in result.id))
    return found[0] if found else None


def lost(gone: Sequence[Result], arrived: Iterable[Result], split: Split) -> list[Result]:
    """Those of `gone` that no test of `arrived` stands in for. Each stands in for one at most."""
    spare: defaultdict[Definition | None, dict[str, Result]] = defaultdict(dict)
    by_key: defaultdict[tuple[str, str], list[tuple[Result, Definition | None]]] = defaultdict(list)
    for result in arrived if gone else ():
        written = definition(result, split.new_files)
        spare[written][result.id] = result
        by_key[result.key].append((result, written))
    renamed = []
    for result in gone:
        old = definition(result, split.old_files)
        namesakes = by_key[result.key]
        at = next((at for at, (_, new) in enumerate(namesakes) if _alike(old, new)), None)
        if at is None:
            renamed.append((result, old))
        else:
            heir, written = namesakes.pop(at)
            del spare[written][heir.id]
    heirs = _Heirs(spare, split)
    return [result for result, old in renamed if not heirs.take(result, old)]


def _alike(old: Definition | None, new: Definition | None) -> bool:
    """For two tests of one name. Moving a test and editing it is no worse than editing it where it is."""
    if old is None or new is None or survives(old.tokens, new.tokens):
        return True
    tokens = old.tokens[:_LONGEST_COMPARED], new.tokens[:_LONGEST_COMPARED]
    return SequenceMatcher(None, *tokens, autojunk=False).ratio() > 0.8


class _Heirs:
    """The new tests that are still unclaimed, by where they are written."""

    def __init__(self, spare: Mapping[Definition | None, dict[str, Result]], split: Split) -> None:
        self._spare, self._split = spare, split
        self._successors: dict[Definition, list[Definition]] = {}
        self._intact: dict[str, bool] = {}

    def take(self, gone: Result, old: Definition | None) -> bool:
        for written in self._successors_of(old) if old else [None]:
            tests = self._spare.get(written, {})
            if heir := next((new for new in tests.values() if self._inherits(gone, old, new, written)), None):
                del tests[heir.id]
                return True
        return False

    def _successors_of(self, old: Definition) -> list[Definition]:
        if old not in self._successors:
            self._successors[old] = [new for new in self._spare if new and survives(old.tokens, new.tokens)]
        return self._successors[old]

    def _inherits(
        self, gone: Result, old: Definition | None, new: Result, written: Definition | None
    ) -> bool:
        if old and written and (gone.key[1] == new.key[1] or old.tokens != written.tokens):
            return True
        # Its name or its row comes from data, so the data must be as it was.
        return (old is not None or gone.file == new.file) and self._is_intact(gone.file)

    def _is_intact(self, file: str) -> bool:
        """Whether nothing has been taken out of a test's file, nor of any that holds data for tests."""
        if file not in self._intact:
            split = self._split
            moved = set(split.change.new.values())
            self._intact[file] = all(
                split.change.old[path] in moved
                or (path in split.new_files and survives(old.tokens, split.new_files[path].tokens))
                for path, old in split.old_files.items()
                if path == file or not file or not (old.definitions or path in split.steering)
            )
        return self._intact[file]
