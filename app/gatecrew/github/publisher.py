"""Makes GitHub show a run. It writes only the difference, so it can be run again after any fault."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from gatecrew.github import marked
from gatecrew.github.checks import CommitChecks
from gatecrew.github.errors import GitHubError, Gone, is_refusal
from gatecrew.github.models import Comment
from gatecrew.github.place import Place
from gatecrew.pipeline import names
from gatecrew.pipeline.entries import Failure, Opened, Shown
from gatecrew.pipeline.gates import Gate
from gatecrew.pipeline.state import State
from gatecrew.pipeline.verdicts import Verdict, verdict
from gatecrew.render import text, views
from gatecrew.runner.branch import deliver
from gatecrew.store.ledgers import Ledgers
from gatecrew.store.runs import Run, Runs

_BEGIN, _END = "<!-- gatecrew begins -->", "<!-- gatecrew ends -->"
_SUPERSEDED = "The branch has moved on from this commit"
_WATCH_SECONDS = 0.2


class Interrupted(Exception):
    """A pass was dropped so that a check could turn red. Its last write may still land."""


class Publisher:
    """One pass over one run."""

    def __init__(self, run: Run, place: Place, ledgers: Ledgers, runs: Runs) -> None:
        self._run, self._place, self._ledgers, self._runs = run, place, ledgers, runs
        self._api = place.api
        self._noted: dict[str, str] = {}
        self._watching = False
        self._askable: Gate | None = None
        """A gate is asked only once the branch and the checks show what it is about."""
        self.shared: Verdict | None = None
        """Takes the place of a green verdict while another pull request has the same head."""

    async def publish(self) -> None:
        """A write can wait long for its turn. No green check waits behind it to be taken back."""
        self._noted = await self._runs.published(self._run.id)
        self._watching = verdict(await self._state()).green
        writing = asyncio.create_task(self._write_all())
        try:
            while not (await asyncio.wait([writing], timeout=_WATCH_SECONDS))[0]:
                if not verdict(await self._state()).green and self._watching:
                    raise Interrupted
        finally:
            writing.cancel()
            await asyncio.wait([writing])
        writing.result()

    async def _write_all(self) -> None:
        """In order of urgency. One that fails does not keep the later ones back."""
        duties: list[Callable[[State], Awaitable[None]]] = [
            *([partial(self._essential, self._checks)] if self._noted.get("green") else []),
            *([] if self._noted.get("status") else [self._status]),
            self._branch,
            *(partial(self._essential, duty) for duty in (self._open_pull, self._checks)),
            self._description,
            self._gate,
            self._status,
            self._labels,
        ]
        faults = []
        for duty in duties:
            try:
                await duty(await self._state())
            except Exception as error:
                faults.append(error)
        if faults:
            raise next((fault for fault in faults if not is_refusal(fault)), faults[0])

    async def _essential(self, duty: Callable[[State], Awaitable[None]], state: State) -> None:
        """Without these the run can deliver nothing, so a refusal stops it."""
        try:
            await duty(state)
        except GitHubError as error:
            if not is_refusal(error):
                raise
            await hold_up(self._run, self._ledgers, str(error))

    async def _state(self) -> State:
        return await self._ledgers.state(self._run.id)

    async def _note(self, key: str, value: str) -> None:
        if self._noted.get(key) != value:
            self._noted[key] = value
            await self._runs.note_published(self._run.id, key, value)

    async def _branch(self, state: State) -> None:
        await deliver(self._run, self._place.site, self._ledgers)

    async def _open_pull(self, state: State) -> None:
        if state.pull or not state.head or state.over or state.holdup:
            return
        pulls, base = await self._api.pulls_for_branch(self._run.branch), state.code.base_branch
        ours = (pull for pull in pulls if pull.author == self._place.login or pull.base_ref == base)
        pull = next(ours, None)
        if pull is None:
            title, body = text.message(state.started.task.title)[:250], self._body(state)
            pull = await self._api.create_pull(self._run.branch, base, title, body)
            await self._note("description", _digest(body))
        await self._ledgers.append(self._run.id, Opened(pull=pull.number))
        if pull.state != "open" or pull.base_ref != base:
            await self._place.catch_up(self._run, self._ledgers)

    def _body(self, state: State) -> str:
        return f"{_BEGIN}\n{text.fit(views.pull_body(state, self._place.url), marked.BODY_BYTES)}\n{_END}"

    async def _description(self, state: State) -> None:
        if not state.pull or state.over or state.shipment:
            return
        body = self._body(state)
        stale, to_ready = (
            self._noted.get("description") != _digest(body),
            state.ready and not self._noted.get("ready"),
        )
        if not (stale or to_ready):
            return
        pull = await self._api.pull(state.pull)
        # What people wrote around our part stays. If they took the markers out, the whole is theirs.
        before, begun, rest = pull.body.partition(_BEGIN)
        _, ended, after = rest.partition(_END)
        if stale and begun and ended and before + body + after != pull.body:
            await self._api.update_pull(pull.number, body=before + body + after)
        await self._note("description", _digest(body))
        if to_ready:
            if pull.draft:
                await self._api.mark_ready(pull)
            await self._note("ready", "yes")

    async def _checks(self, state: State) -> None:
        unpushed = state.shipment or (state.head and not state.pull)
        self._askable = state.open_gate if state.holdup or not unpushed else None
        if state.head is None or not state.pull:
            return
        if verdict(state).green:
            await self._place.catch_up(self._run, self._ledgers)
            state = await self._state()
        self._watching = verdict(state).green
        await self._leave_former_heads(state)
        await self._show_checks(state)

    async def _show_checks(self, state: State) -> None:
        assert state.head
        commit = state.head.commit
        checks = await CommitChecks.read(self._api, commit, self._run.id)
        if verdict(state).green:
            await self._look_for_sharers(state, commit)
        decided = self._verdict(state)
        shown = views.verdict_check(state, decided)
        if decided.green:
            await self._note("green", commit)
        elif checks.is_green(views.VERDICT):
            await checks.show(shown)
        for check in views.checks(state):
            await checks.show(check)
        if decided.green and not verdict(await self._state()).green:
            raise Interrupted
        await checks.show(shown)
        if not decided.green:
            await self._note("green", "")

    async def _look_for_sharers(self, state: State, commit: str) -> None:
        """Checks attach to a commit, so another pull request on it would show this run's verdict."""
        others = (pull.number for pull in await self._api.open_pulls_at(commit) if pull.number != state.pull)
        other = next(others, None)
        reason = f"#{other} has the same head, and was not checked: close it"
        self.shared = Verdict("action_required", reason) if other else None

    def _verdict(self, state: State) -> Verdict:
        decided = verdict(state)
        return self.shared if self.shared and decided.green else decided

    async def _leave_former_heads(self, state: State) -> None:
        """None stays in progress, nor green for another pull request to borrow."""
        left = int(self._noted.get("left", 0))
        for index, commit in enumerate(state.former_heads[left:], left + 1):
            if state.head and commit != state.head.commit:
                with suppress(Gone):
                    checks = await CommitChecks.read(self._api, commit, self._run.id)
                    for name, there in list(checks.latest.items()):
                        if there.conclusion is None or (name == views.VERDICT and checks.is_green(name)):
                            await checks.show(views.Check(name, "cancelled", _SUPERSEDED, f"{_SUPERSEDED}."))
            await self._note("left", str(index))

    async def _gate(self, state: State) -> None:
        gate = state.open_gate
        if gate is None or gate.shown_at or gate != self._askable:
            return
        number, key = _gate_comment(self._run, state, gate)
        body = views.gate(state, gate, self._place.url, mention=state.started.by)
        comment = await marked.comment_once(self._api, self._place.login, number, key, body)
        await self._ledgers.append(self._run.id, _shown(gate, comment))

    async def _status(self, state: State) -> None:
        gate, where = (
            state.open_gate,
            f"pull/{state.pull}" if state.pull else f"issues/{state.started.number}",
        )
        gate_url = f"{self._place.url}/{where}#issuecomment-{gate.comment}" if gate and gate.comment else ""
        # Known by its branch, not its run, so that a run which adopts the branch takes it over.
        number, key = state.started.number, f"status {self._run.branch}"
        body = marked.marked(key, views.status(state, self._verdict(state), gate_url))
        comment, _, digest = self._noted.get("status", "").partition(" ")
        if digest == _digest(body):
            return
        if not comment and (found := await marked.find(self._api, self._place.login, number, key)):
            comment = str(found.id)
        if comment:
            try:
                await self._api.update_comment(int(comment), body)
            except Gone:
                comment = ""
                await self._note("status", "")
        comment = comment or str((await self._api.create_comment(number, body)).id)
        await self._note("status", f"{comment} {_digest(body)}")

    async def _labels(self, state: State) -> None:
        wanted = views.label(state, self._verdict(state))
        latest = (await self._runs.about(self._run.repository.id, state.started.number))[-1]
        for number in filter(None, (state.started.number * (latest.id == self._run.id), state.pull)):
            if self._noted.get(f"label {number}") != wanted:
                await self._note(f"label {number}", "unknown")
                there = set((await self._api.issue(number)).labels) & set(names.STATE_LABELS)
                await self._api.add_labels(number, {wanted} - there - {""})
                for name in there - {wanted}:
                    await self._api.remove_label(number, name)
                await self._note(f"label {number}", wanted)


async def find_gate_comment(place: Place, run: Run, ledgers: Ledgers) -> bool:
    """A gate can be answered from the moment that its comment is up, which is before the ledger says so."""
    state = await ledgers.state(run.id)
    gate = state.open_gate
    if gate and not gate.shown_at:
        comment = await marked.find(place.api, place.login, *_gate_comment(run, state, gate))
        if comment is None:
            return False
        await ledgers.append(run.id, _shown(gate, comment))
    return True


def _gate_comment(run: Run, state: State, gate: Gate) -> tuple[int, str]:
    return state.pull or state.started.number, f"gate {run.id}/{gate.id}"


def _shown(gate: Gate, comment: Comment) -> Shown:
    return Shown(gate=gate.id, comment=comment.id, created_at=comment.created_at)


async def hold_up(run: Run, ledgers: Ledgers, message: str) -> None:
    await ledgers.update(
        run.id, lambda state: None if state.over or state.holdup else Failure(message=message)
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
