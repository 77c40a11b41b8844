"""What an agent can do to its work tree. Any player can use these: they know nothing of models."""

from __future__ import annotations

import asyncio
import posixpath
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from gatecrew.agents import editing, searching
from gatecrew.agents.assignment import Assignment
from gatecrew.agents.editing import ToolFailed
from gatecrew.agents.permissions import Layers
from gatecrew.agents.wording import data, phrase, shorten
from gatecrew.pipeline.value import Problem, Value
from gatecrew.workspace.disk import in_thread

if TYPE_CHECKING:
    from gatecrew.workspace.sandbox import Ran

_FOUND_LINES = 300
_SEARCH_SECONDS = 60

# What the system can pass to a program, which is also far more than a model has reason to send.
Word = Annotated[str, Field(max_length=4000, pattern=r"^[^\x00]*$")]
Command = Annotated[str, Field(min_length=1, max_length=30_000, pattern=r"^[^\x00]*$")]


class Bench:
    """One agent's hold on its work tree."""

    def __init__(self, assignment: Assignment, *, output_limit: int, command_seconds: float) -> None:
        self.assignment = assignment
        self.tree = assignment.tree
        self.output_limit = output_limit
        self.command_seconds = command_seconds
        self.changed: set[str] = set()
        self.is_set_up = False
        self._one_at_a_time = asyncio.Lock()

    @property
    def tools(self) -> dict[str, type[Tool]]:
        """In one order for every role, so that their prompts start alike."""
        given = self.assignment
        layers = Layers(given.role.tools, given.allow, given.deny)
        usable = (tool for tool in _TOOLS if tool is not SetUp or given.set_up)
        return {tool.name: tool for tool in usable if not layers.refusing(tool.name)}

    async def use(self, tool: Tool) -> str:
        async with self._one_at_a_time:
            return await tool.use(self)

    def relative(self, path: str) -> str:
        """One spelling for each file, so that `src/../.github` is judged as `.github`."""
        path = posixpath.normpath(path.strip())
        return "." if path == self.tree.inside else path.removeprefix(f"{self.tree.inside}/")

    async def read(self, path: str) -> bytes:
        return await asyncio.to_thread(self.tree.read, path)

    @asynccontextmanager
    async def reading(self, path: str) -> AsyncIterator[str]:
        try:
            yield self.relative(path)
        except FileNotFoundError:
            raise ToolFailed(phrase("tools.missing")) from None
        except IsADirectoryError:
            raise ToolFailed(phrase("tools.folder")) from None
        except Problem as error:
            raise ToolFailed(phrase("tools.refused", why=error)) from None

    @asynccontextmanager
    async def changing(self, path: str) -> AsyncIterator[str]:
        async with self.reading(path) as path:
            if why := self.assignment.refusal(path):
                raise ToolFailed(phrase("tools.closed", why=why))
            yield path
            self.changed.add(path)

    def narrowed(self, glob: str) -> str:
        glob = self.relative(glob).lstrip("/")
        return "" if glob in (".", "*", "**", "**/*") else glob

    async def found(self, command: str) -> str:
        ran = await self.tree.run(command, timeout=_SEARCH_SECONDS)
        if not ran.ok:
            raise ToolFailed(self.outcome(ran))
        lines = [line.removeprefix("./").rstrip("\r") for line in ran.output.split("\n") if line]
        if not lines:
            return phrase("tools.nothing_found")
        text = "\n".join(line[:500] for line in lines[:_FOUND_LINES])
        if len(lines) <= _FOUND_LINES and len(text) <= self.output_limit:
            return data(text, "found")
        whole_lines = text[: self.output_limit].rpartition("\n")[0]
        return f"{data(whole_lines, 'found')}\n{phrase('tools.more_found')}"

    def outcome(self, ran: Ran) -> str:
        ending = phrase(
            "tools.stopped" if ran.stopped else "tools.exited", limit=ran.stopped, status=ran.status
        )
        return f"{ending}\n{data(shorten(ran.output, self.output_limit), 'output')}" if ran.output else ending

    async def set_up(self) -> Ran:
        assert self.assignment.set_up
        self.is_set_up = True
        return await self.assignment.set_up()


class Tool(Value):
    """A call, with its arguments as fields."""

    name: ClassVar[str]

    async def use(self, bench: Bench) -> str:
        raise NotImplementedError


class Read(Tool):
    name = "read"
    path: Word
    start: int = Field(default=1, ge=0)
    end: int = Field(default=0, ge=0)

    async def use(self, bench: Bench) -> str:
        async with bench.reading(self.path) as path:
            content = await bench.read(path)
        return await asyncio.to_thread(
            editing.excerpt, content, path, self.start or 1, self.end, bench.output_limit
        )


class List(Tool):
    name = "list"
    glob: Word = ""

    async def use(self, bench: Bench) -> str:
        return await bench.found(searching.list_command(bench.narrowed(self.glob), _FOUND_LINES + 1))


class Search(Tool):
    name = "search"
    pattern: Word
    glob: Word = ""

    async def use(self, bench: Bench) -> str:
        glob = bench.narrowed(self.glob)
        return await bench.found(searching.search_command(self.pattern, glob, _FOUND_LINES + 1))


class Edit(Tool):
    name = "edit"
    path: Word
    old: str = Field(min_length=1)
    new: str
    all: bool = False

    async def use(self, bench: Bench) -> str:
        async with bench.changing(self.path) as path:
            content = await bench.read(path)
            content, lines = await asyncio.to_thread(editing.replace, content, self.old, self.new, self.all)
            await in_thread(bench.tree.write, path, content)
        return phrase("tools.edited", lines=lines)


class Write(Tool):
    name = "write"
    path: Word
    text: str

    async def use(self, bench: Bench) -> str:
        async with bench.changing(self.path) as path:
            try:
                content = await bench.read(path)
            except FileNotFoundError:
                content = b""
            await in_thread(lambda: bench.tree.write(path, editing.rewrite(content, self.text)))
        return phrase("tools.written")


class Delete(Tool):
    name = "delete"
    path: Word

    async def use(self, bench: Bench) -> str:
        async with bench.changing(self.path) as path:
            await in_thread(bench.tree.delete, path)
        return phrase("tools.deleted")


class Run(Tool):
    name = "run"
    command: Command

    async def use(self, bench: Bench) -> str:
        warning = []
        if bench.assignment.set_up and not bench.is_set_up and not (ran := await bench.set_up()).ok:
            warning = [phrase("tools.set_up_failed", outcome=bench.outcome(ran))]
        ran = await bench.tree.run(self.command, timeout=bench.command_seconds, env=bench.assignment.env)
        return "\n".join([*warning, bench.outcome(ran)])


class SetUp(Tool):
    name = "set_up"

    async def use(self, bench: Bench) -> str:
        return bench.outcome(await bench.set_up())


_TOOLS: tuple[type[Tool], ...] = (Read, List, Search, Edit, Write, Delete, Run, SetUp)
