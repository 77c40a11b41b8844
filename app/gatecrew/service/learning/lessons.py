"""`/remember` and `/forget`."""

import posixpath
import re

from gatecrew.evidence import secrets
from gatecrew.pipeline.intents import Command
from gatecrew.render import text
from gatecrew.render.markdown import fill
from gatecrew.service.desk import DONE, Desk
from gatecrew.store.inbox import Reply

MOST_LESSONS, LONGEST_LESSON = 200, 1000
_PLACED = re.compile(r"(?:(?:in|for) +)?(`?)([\w./-]+)`?:\s+(.+)", re.DOTALL | re.IGNORECASE)


async def remember(desk: Desk, command: Command) -> Reply:
    memory, repository = desk.store.memory, desk.repository.id
    lessons = await memory.lessons(repository)
    if not command.text:
        return desk.say(fill("comments/lessons.md", lessons=lessons))
    if len(command.text) > LONGEST_LESSON or len(lessons) >= MOST_LESSONS:
        limits = f"{MOST_LESSONS} lessons, of {LONGEST_LESSON:,} characters each"
        return desk.say(
            f"I keep at most {limits}. Shorten it, or `/forget` one. Longer guidance belongs in a skill."
        )
    if secrets.in_text(command.text):
        return desk.say(
            "That holds what looks like a secret, and lessons go to the model. I did not keep it."
        )
    folder, words = await _placed(desk, command.text)
    if folder is None:
        return desk.say(f"The default branch has no folder {text.code(words)}, so I did not keep that.")

    def reply(number: int) -> Reply:
        where = f"for {text.code(folder)}" if folder else "for the whole repository"
        return desk.say(f"Kept as lesson {number}, {where}. `/forget {number}` drops it.")

    number = await memory.remember(
        repository, folder, words, command.sender, lambda number: desk.settles(reply(number))
    )
    await desk.store.chores.ask(repository, "learn")
    return reply(number)


async def _placed(desk: Desk, said: str) -> tuple[str | None, str]:
    """Its folder and its words. A first word that is no folder is only a word, unless it looks like one."""
    found = _PLACED.fullmatch(said)
    if found is None:
        return "", said
    site, folder = (await desk.place()).site, posixpath.normpath(found[2]).strip("/")
    if await site.mirror.files(await site.tip(site.default_branch), folder):
        return folder, found[3].strip()
    return (None, folder) if found[1] or found[2].endswith("/") else ("", said)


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
