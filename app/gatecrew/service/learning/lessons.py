"""`/remember` and `/forget`."""

import re

from gatecrew.pipeline.decisions import Refusal
from gatecrew.pipeline.intents import Command
from gatecrew.render import text
from gatecrew.render.markdown import fill
from gatecrew.runner.lessons import admitted
from gatecrew.service.desk import DONE, Desk
from gatecrew.store.inbox import Reply


async def remember(desk: Desk, command: Command) -> Reply:
    memory, repository = desk.store.memory, desk.repository.id
    lessons = await memory.lessons(repository)
    if not command.text:
        return desk.say(fill("comments/lessons.md", lessons=lessons))
    lesson = await admitted((await desk.place()).site, lessons, command.text)
    if isinstance(lesson, Refusal):
        return desk.say(lesson.text)
    folder, words = lesson

    def reply(number: int) -> Reply:
        where = f"for {text.code(folder)}" if folder else "for the whole repository"
        return desk.say(f"Kept as lesson {number}, {where}. `/forget {number}` drops it.")

    number = await memory.remember(
        repository, folder, words, command.sender, lambda number: desk.settles(reply(number))
    )
    await desk.store.chores.ask(repository, "learn")
    return reply(number)


async def forget(desk: Desk, command: Command) -> Reply:
    memory, named = (
        desk.store.memory,
        re.match(r"(?:lesson +)?#?(\d{1,9})\b(?!\W*(?:and +)?#?\d)", command.text.strip("` "), re.IGNORECASE),
    )
    if not named or int(named[1]) not in [
        lesson.number for lesson in await memory.lessons(desk.repository.id)
    ]:
        return desk.say("Give the number of one lesson that I have. `/remember` alone lists them.")
    await memory.forget(desk.repository.id, int(named[1]), desk.settles(DONE))
    return DONE
