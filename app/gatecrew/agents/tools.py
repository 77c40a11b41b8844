"""What an agent can do to its work tree. Any player can use these: they know nothing of models."""

import asyncio
from typing import Annotated

from pydantic import Field

from gatecrew.agents import editing, searching
from gatecrew.agents.bench import FOUND_LINES, Bench, Tool, Word
from gatecrew.agents.wording import phrase
from gatecrew.workspace.disk import in_thread

Command = Annotated[str, Field(min_length=1, max_length=30_000, pattern=r"^[^\x00]*$")]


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
        return bench.shown(
            await bench.lines(searching.list_command(bench.narrowed(self.glob), FOUND_LINES + 1))
        )


class Search(Tool):
    name = "search"
    pattern: Word
    glob: Word = ""

    async def use(self, bench: Bench) -> str:
        glob = bench.narrowed(self.glob)
        found = await bench.lines(searching.search_command(self.pattern, glob, FOUND_LINES + 1))
        return bench.shown(searching.under_paths(found))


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
        return await self._after("", bench)

    async def _after(self, prelude: str, bench: Bench) -> str:
        warning = []
        if bench.assignment.set_up and not bench.is_set_up and not (ran := await bench.set_up()).ok:
            warning = [phrase("tools.set_up_failed", outcome=bench.outcome(ran))]
        ran = await bench.tree.run(
            prelude + self.command, timeout=bench.command_seconds, env=bench.assignment.env
        )
        return "\n".join([*warning, bench.outcome(ran)])


class RunWithServices(Run):
    # On request, since a database takes seconds to start and most commands want none.
    services: bool = Field(default=False, description=phrase("descriptions.services"))

    @classmethod
    def is_of_use(cls, bench: Bench) -> bool:
        return bool(bench.assignment.services)

    async def use(self, bench: Bench) -> str:
        return await self._after(f"{bench.assignment.services}\n" if self.services else "", bench)


class SetUp(Tool):
    name = "set_up"

    @classmethod
    def is_of_use(cls, bench: Bench) -> bool:
        return bench.assignment.set_up is not None

    async def use(self, bench: Bench) -> str:
        return bench.outcome(await bench.set_up())
