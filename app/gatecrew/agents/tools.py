"""What an agent can do to its work tree. Any player can use these: they know nothing of models."""

import asyncio
from typing import Annotated

from pydantic import Field

from gatecrew.agents import editing, searching
from gatecrew.agents.kit import FOUND_LINES, Kit, Tool, Word
from gatecrew.agents.wording import phrase
from gatecrew.workspace.disk import in_thread

Command = Annotated[str, Field(min_length=1, max_length=30_000, pattern=r"^[^\x00]*$")]


class Read(Tool):
    name = "read"
    path: Word
    start: int = Field(default=1, ge=0)
    end: int = Field(default=0, ge=0)

    async def use(self, kit: Kit) -> str:
        async with kit.reading(self.path) as path:
            content = await kit.read(path)
        return await asyncio.to_thread(
            editing.excerpt, content, path, self.start or 1, self.end, kit.output_limit
        )


class List(Tool):
    name = "list"
    glob: Word = ""

    async def use(self, kit: Kit) -> str:
        return kit.shown(await kit.lines(searching.list_command(kit.narrowed(self.glob), FOUND_LINES + 1)))


class Search(Tool):
    name = "search"
    pattern: Word
    glob: Word = ""

    async def use(self, kit: Kit) -> str:
        glob = kit.narrowed(self.glob)
        found = await kit.lines(searching.search_command(self.pattern, glob, FOUND_LINES + 1))
        return kit.shown(searching.under_paths(found))


class Edit(Tool):
    name = "edit"
    path: Word
    old: str = Field(min_length=1)
    new: str
    all: bool = False

    async def use(self, kit: Kit) -> str:
        async with kit.changing(self.path) as path:
            content = await kit.read(path)
            content, lines = await asyncio.to_thread(editing.replace, content, self.old, self.new, self.all)
            await in_thread(kit.tree.write, path, content)
        return phrase("tools.edited", lines=lines)


class Write(Tool):
    name = "write"
    path: Word
    text: str

    async def use(self, kit: Kit) -> str:
        async with kit.changing(self.path) as path:
            try:
                content = await kit.read(path)
            except FileNotFoundError:
                content = b""
            await in_thread(lambda: kit.tree.write(path, editing.rewrite(content, self.text)))
        return phrase("tools.written")


class Delete(Tool):
    name = "delete"
    path: Word

    async def use(self, kit: Kit) -> str:
        async with kit.changing(self.path) as path:
            await in_thread(kit.tree.delete, path)
        return phrase("tools.deleted")


class Run(Tool):
    name = "run"
    command: Command

    async def use(self, kit: Kit) -> str:
        return await self._after("", kit)

    async def _after(self, prelude: str, kit: Kit) -> str:
        warning = []
        if kit.assignment.set_up and not kit.is_set_up and not (ran := await kit.set_up()).ok:
            warning = [phrase("tools.set_up_failed", outcome=kit.outcome(ran))]
        ran = await kit.tree.run(prelude + self.command, timeout=kit.command_seconds, env=kit.assignment.env)
        return "\n".join([*warning, kit.outcome(ran)])


class RunWithServices(Run):
    # On request, since a database takes seconds to start and most commands want none.
    services: bool = Field(default=False, description=phrase("descriptions.services"))

    @classmethod
    def is_of_use(cls, kit: Kit) -> bool:
        return bool(kit.assignment.services)

    async def use(self, kit: Kit) -> str:
        return await self._after(f"{kit.assignment.services}\n" if self.services else "", kit)


class SetUp(Tool):
    name = "set_up"

    @classmethod
    def is_of_use(cls, kit: Kit) -> bool:
        return kit.assignment.set_up is not None

    async def use(self, kit: Kit) -> str:
        return kit.outcome(await kit.set_up())
