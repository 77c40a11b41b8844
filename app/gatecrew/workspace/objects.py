"""A bare repository's trees and blobs: listing, reading and making them."""

import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from gatecrew.workspace.disk import in_thread
from gatecrew.workspace.git import GitError, git
from gatecrew.workspace.once import Once
from gatecrew.workspace.paths import PathRefused, is_plain

K = TypeVar("K")
V = TypeVar("V")
FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
OBJECT_ID = re.compile(r"[0-9a-f]{40}")
_LISTINGS_KEPT = 6
_ANSWERS_KEPT = 256
_SMALL_BLOB, _BLOBS_KEPT = 16_384, 32

# A path's mode and object id, as "100644 e69de29...". One string, since a tree may hold 100,000.
Entry = str


def mode_of(entry: Entry) -> str:
    return entry[:6]


def id_of(entry: Entry) -> str:
    return entry[7:]


def nul_ended(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\0" for line in lines))


def _keep(kept: dict[K, V], key: K, value: V, most: int = _ANSWERS_KEPT) -> V:
    kept[key] = value
    if len(kept) > most:
        del kept[next(iter(kept))]
    return value


class Objects:
    def __init__(self, path: Path) -> None:
        self.path = path
        # An object never changes, so what was read by its id stays true.
        self._listings: dict[str, Mapping[str, Entry]] = {}
        self._sizes: dict[str, int] = {}
        self._blobs: dict[str, bytes] = {}
        self._trees: dict[str, str] = {}
        self._matches = Once[Mapping[str, Entry]](_ANSWERS_KEPT)
        self.worked_out = Once[Any](_LISTINGS_KEPT)
        """For what others make of a whole tree. The key must hold its id."""

    @asynccontextmanager
    async def spare(self) -> AsyncIterator[Path]:
        folder = Path(tempfile.mkdtemp(dir=self.path / "spare"))
        try:
            yield folder
        finally:
            await in_thread(shutil.rmtree, folder)

    @asynccontextmanager
    async def _index(self, work_tree: Path | None = None) -> AsyncIterator[dict[str, str]]:
        """An index for one operation, so that no two contend and no lock outlives a crash."""
        async with self.spare() as folder:
            yield {"GIT_INDEX_FILE": str(folder / "index"), "GIT_WORK_TREE": str(work_tree or folder)}

    async def tree_of(self, commit: str) -> str:
        if tree := self._trees.get(commit):
            return tree
        tree = (await git(self.path, "rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")).text
        if OBJECT_ID.fullmatch(commit):
            _keep(self._trees, commit, _keep(self._trees, tree, tree))
        return tree

    async def entries(self, tree: str) -> Mapping[str, Entry]:
        listing = self._listings.pop(tree, None)
        if listing is None:
            reply = await git(self.path, "ls-tree", "-r", "-z", "--end-of-options", tree)
            rows = (row.partition("\t") for row in reply.fields)
            listing = await in_thread(lambda: {path: about[:7] + about[-40:] for about, _, path in rows})
        return _keep(self._listings, tree, listing, _LISTINGS_KEPT) if OBJECT_ID.fullmatch(tree) else listing

    async def matching(self, tree: str, patterns: Sequence[str]) -> dict[str, Entry]:
        """The entries that gitignore-style `patterns` match."""
        if not patterns:
            return {}
        tree = await self.tree_of(tree)
        return dict(await self._matches((tree, *patterns), lambda: self._matching(tree, patterns)))

    async def _matching(self, tree: str, patterns: Sequence[str]) -> dict[str, Entry]:
        async with self._index() as env:
            await git(self.path, "read-tree", "--end-of-options", tree, env=env)
            excludes = (f"--exclude={pattern}" for pattern in patterns)
            reply = await git(self.path, "ls-files", "-z", "--stage", "--ignored", "-c", *excludes, env=env)
        return {row[50:]: row[:47] for row in reply.fields}

    async def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """Leaves out the objects that are not here."""
        names = list(ids)
        found = {name: self._sizes[name] for name in names if name in self._sizes}
        if feed := "".join(f"{name}\n" for name in names if name not in found).encode():
            reply = await git(self.path, "cat-file", "--batch-check", "--buffer", feed=feed)
            rows = (line.split() for line in reply.text.splitlines())
            found |= {row[0]: _keep(self._sizes, row[0], int(row[-1])) for row in rows if row[-1].isdigit()}
        return found

    async def blobs(self, sizes: Mapping[str, int]) -> dict[str, bytes]:
        found = {name: self._blobs[name] for name in sizes if name in self._blobs}
        unread = {name: size for name, size in sizes.items() if name not in found}
        feed = "".join(f"{name}\n" for name in unread).encode()
        output = (await git(self.path, "cat-file", "--batch=", "--buffer", feed=feed)).output if feed else b""
        start = 1
        for name, size in unread.items():
            found[name] = output[start : start + size]
            start += size + 2  # a line end after the blob, and the next one's empty header
            if size <= _SMALL_BLOB:
                _keep(self._blobs, name, found[name], _BLOBS_KEPT)
        return {name: found[name] for name in sizes}

    async def store(self, contents: Sequence[bytes | Path]) -> list[str]:
        """Makes a blob of each. A path must be that of a regular file."""
        if not contents:
            return []

        def name(number: int, content: bytes | Path) -> bytes:
            if isinstance(content, bytes):
                (folder / str(number)).write_bytes(content)
                content = folder / str(number)
            return b'"%s"\n' % re.sub(rb'["\\\n\r]', lambda hit: b"\\%03o" % hit[0][0], bytes(content))

        async with self.spare() as folder:
            feed = await in_thread(b"".join, (name(*item) for item in enumerate(contents)))
            reply = await git(self.path, "hash-object", "-w", "--no-filters", "--stdin-paths", feed=feed)
        return reply.text.split()

    async def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """`tree` with those entries set, or removed where None."""
        if not edits:
            return await self.tree_of(tree)
        async with self._index() as env:
            await git(self.path, "read-tree", "--end-of-options", tree, env=env)
            await self._stage(edits, env)
            made = (await git(self.path, "write-tree", env=env)).text
        return _keep(self._trees, made, made)

    async def check_out(self, entries: Mapping[str, Entry], folder: Path) -> None:
        if entries:
            async with self._index(folder) as env:
                await self._stage(entries, env)
                await git(self.path, "checkout-index", "--all", "--force", env=env)

    async def _stage(self, edits: Mapping[str, Entry | None], env: Mapping[str, str]) -> None:
        def rows() -> bytes:
            if odd := [path for path in edits if not is_plain(path)]:
                raise PathRefused(f"Git cannot hold a file named {odd[0]!r}. Give it another name.")
            ordered = sorted(edits.items(), key=lambda edit: (edit[1] is not None, edit[0]))
            return nul_ended(f"{entry or '0 ' + '0' * 40}\t{path}" for path, entry in ordered)

        feed = await in_thread(rows)
        reply = await git(self.path, "update-index", "-z", "--index-info", feed=feed, env=env)
        if "Ignoring path" in reply.errors:
            raise GitError(f"Git refuses a file's name. Give it another. {reply.errors[:500]}")
