"""What each command does to a run."""

import re
from functools import partial

from gatecrew.github.errors import Gone, is_passing
from gatecrew.github.place import Place
from gatecrew.github.publisher import find_gate_comment
from gatecrew.handlers.commands import help_table
from gatecrew.pipeline import names
from gatecrew.pipeline.decisions import Refusal, decide
from gatecrew.pipeline.entries import Cancelled
from gatecrew.pipeline.gates import Choice
from gatecrew.pipeline.intents import Command
from gatecrew.pipeline.state import State
from gatecrew.pipeline.value import Problem
from gatecrew.render import views
from gatecrew.render.visible import visible
from gatecrew.service.adoption import take_up
from gatecrew.service.desk import Desk, may_write
from gatecrew.store.inbox import Reply
from gatecrew.store.runs import Run

_DONE = Reply(reaction="+1")
_COMMENT_LINK = re.compile(r"https?://\S+#issuecomment-(\d{1,18})")
_LINKS = 10


async def commanded(desk: Desk, command: Command) -> Reply | None:
    bare_allowed = await _takes_bare_commands(desk) if command.bare else True
    if bare_allowed is False:
        return None
    if not await may_write(desk.api, command.sender):
        return desk.needs_write_access(command.sender)
    # With broken settings, nobody knows whose `/approve` this is. Stopping and asking are safe either way.
    if isinstance(bare_allowed, Problem) and command.kind not in ("cancel", "status", "help"):
        raise bare_allowed
    return await _obey(desk, command)


async def _takes_bare_commands(desk: Desk) -> bool | Problem:
    site = (await desk.place()).site
    try:
        return (await site.settings()).bare_commands
    except Problem as problem:
        if is_passing(problem):
            raise
        return problem


async def _obey(desk: Desk, command: Command) -> Reply:
    if command.kind == "unclear":
        return desk.say(command.text)
    if command.kind == "help":
        return desk.say(help_table())
    run = await desk.run(command.number)
    if run is None:
        if command.kind == "retry" and await take_up(desk, command, _DONE):
            return _DONE
        return desk.say(f"There is no run here. The label `{names.TRIGGER}` on an open issue starts one.")
    if command.kind == "status":
        return desk.say(views.status(await desk.ledgers.state(run.id)))
    if command.kind == "cancel":
        outcome = await desk.ledgers.update(
            run.id, partial(_cancelled, command), alongside=desk.settles(_DONE)
        )
        return desk.say(outcome.text) if isinstance(outcome, Refusal) else _DONE
    return await _decide(desk, run, command, command.kind)


def _cancelled(command: Command, state: State) -> Cancelled | Refusal:
    if state.over:
        return Refusal("This run has already ended.")
    return Cancelled(reason=f"{command.sender} cancelled it", asked_at=command.source.at)


async def _decide(desk: Desk, run: Run, command: Command, choice: Choice) -> Reply:
    place = await desk.place()
    await place.catch_up(run, desk.ledgers)
    state = await desk.ledgers.state(run.id)
    if choice == "retry" and state.cancelled and (obstacle := await _obstacle(desk, place, run, state)):
        return desk.say(obstacle)
    if not await find_gate_comment(place, run, desk.ledgers):
        await desk.runs.look_again(run.id)  # perhaps GitHub refused the comment, and will take it now
    words = await _with_adopted(place, command, state) if choice == "answer" else command.text
    decision = partial(
        decide, choice=choice, by=command.sender, text=words, named=command.gate, source=command.source
    )
    outcome = await desk.ledgers.update(run.id, decision, alongside=desk.settles(_DONE))
    return desk.say(outcome.text) if isinstance(outcome, Refusal) else _DONE


async def _obstacle(desk: Desk, place: Place, run: Run, state: State) -> str:
    anew = "or take the label off and put it on again for a new run"
    if (latest := await desk.run(state.started.number)) and latest.id != run.id:
        return f"A newer run of #{state.started.number} has taken this one's place."
    if state.head and run.branch not in await place.site.heads(run.branch):
        return f"The run's branch is gone. Restore it and `/retry`, {anew}."
    if state.pull and (await place.api.pull(state.pull)).state != "open":
        return f"#{state.pull} is closed. Reopen it and `/retry`, {anew}."
    return (
        ""
        if await place.issue_is_open(state)
        else f"#{state.started.number} is closed. Reopen it and `/retry`."
    )


async def _with_adopted(place: Place, command: Command, state: State) -> str:
    """The answer, and each comment that it links to, as that comment stood when the link was given."""
    parts = [command.text]
    linked = list(dict.fromkeys(_COMMENT_LINK.findall(command.text)))
    if len(linked) > _LINKS:
        raise Problem(f"An answer can adopt at most {_LINKS} comments.")
    for number in linked:
        try:
            comment = await place.api.comment(int(number))
        except Gone:
            comment = None
        if comment is None or comment.number not in (state.started.number, state.pull):
            raise Problem(
                "That link is not to a comment on this issue or its pull request. Quote it instead."
            )
        if comment.updated_at >= command.source.at and comment.updated_at != comment.created_at:
            raise Problem("The linked comment was edited after you linked to it. Read it, and answer again.")
        parts.append(f"The linked comment, by {comment.author}:\n\n{visible(comment.body)}")
    return "\n\n".join(parts)
