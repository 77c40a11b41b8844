"""What people are shown of a run: its status, its open gate, its pull request and its checks."""

from dataclasses import dataclass
from urllib.parse import quote

from gatecrew.pipeline import export, names
from gatecrew.pipeline.evidence import Mark
from gatecrew.pipeline.gates import Gate
from gatecrew.pipeline.state import Done, State
from gatecrew.pipeline.steps import next_steps
from gatecrew.pipeline.verdicts import CHECKS, Conclusion, Standing, Verdict, standings, verdict, weaknesses
from gatecrew.render import text
from gatecrew.render.markdown import fill
from gatecrew.render.words import OUTCOMES, cost

VERDICT = f"{names.CHECK_PREFIX}verdict"
_SIGNS = {"success": "✅", "failure": "❌", "action_required": "⚠️", None: "⏳"}
_DECIDED = {
    "approve": "approved",
    "manual": "chose a manual release",
    "reject": "rejected",
    "answer": "answered",
    "retry": "retried",
}


@dataclass(frozen=True)
class Check:
    name: str
    conclusion: Conclusion
    title: str
    summary: str
    marks: tuple[Mark, ...] = ()
    about: int = 0
    """The position in the ledger of the result or gate that it shows."""


def _standings(state: State) -> dict[str, Standing]:
    found = standings(state, state.code)
    return {name: found[name] for name in CHECKS if name in found}


def _fill(template: str, state: State, **values: object) -> text.Safe:
    return fill(
        template, state=state, standings=_standings(state), signs=_SIGNS, cost=cost(state.spent), **values
    )


def _url(state: State, site: str, path: str) -> str:
    return f"{site}/tree/{quote(export.branch_of(state.started.name))}/{quote(path)}" if site else ""


def status(state: State, decided: Verdict | None = None, gate_url: str = "") -> text.Safe:
    """No model's words are here, so nothing withheld can be."""
    steps = next_steps(state)
    doing = steps[0].stage.name if steps else "pushing"
    if steps and steps[0].round:
        doing += f", round {steps[0].round}"
    return _fill(
        "comments/status.md",
        state,
        gate=state.open_gate,
        gate_url=gate_url,
        verdict=decided or verdict(state),
        doing=doing,
        timeline=_timeline(state),
    )


def _timeline(state: State) -> list[text.Safe]:
    lines = {
        done.position: done.result.title + ("" if done.stage.agent else f": {done.result.headline}")
        for done in state.history
    }
    for decided in state.decisions:
        decision, gate = decided.decision, decided.gate
        lines[decided.position] = f"{decision.by} {_DECIDED[decision.choice]} at the {gate.name} gate"
    return [text.plain(line) for _, line in sorted(lines.items())]


def gate(state: State, open_gate: Gate, site: str = "", mention: str = "") -> text.Safe:
    """`site` is the repository's web address."""
    headlines = {done.part: done.result.headline for done in state.history}
    latest = {document.part: document for document in state.documents}
    return _fill(
        f"comments/gates/{open_gate.name}.md",
        state,
        gate=open_gate,
        mention=text.Safe(f"@{mention} " if mention else ""),
        last=state.history[-1] if state.history else None,
        documents=[
            (export.title(document), _url(state, site, document.path), headlines.get(part))
            for part, document in latest.items()
        ],
        failing=[] if open_gate is state.holdup else _failing(state),
        withheld=not (state.head and weaknesses(state, state.head.code)),
    )


def _failing(state: State) -> list[Done]:
    """What the current stage found wrong. A review may quote code that is, or may yet be, withheld."""
    ended = [end for end in state.ended.values() if isinstance(end, Done)]
    if ended and (found := weaknesses(state, ended[0].code)):
        return found[-1:]
    if state.stage and len(ended) < len(state.stage.parts):
        return []
    wrong = [
        done for done in ended if done.stage.measure or any(each.blocks for each in done.result.findings)
    ]
    return [done for done in wrong if done.result.report]


def pull_body(state: State, site: str) -> text.Safe:
    describing = {stage.name for stage in state.workflow.stages if stage.describes}
    pushed = state.documents[: state.head.documents if state.head else 0]
    descriptions = [document for document in pushed if document.part in describing]
    # A document that was found on the branch may have been written by anyone.
    found = state.started.adopted.documents if state.started.adopted else ()
    body = export.body(descriptions[-1]) if descriptions else ""
    description = text.prose(body) if descriptions and descriptions[-1] in found else text.Safe(body)
    folder_url = _url(state, site, export.folder_of(state.started.name))
    return fill(
        "comments/pull.md", closes=state.started.number, description=description, folder_url=folder_url
    )


def label(state: State, decided: Verdict) -> str:
    if state.over:
        return ""
    return names.READY if decided.green else names.NEEDS_YOU if decided.conclusion else names.WORKING


def verdict_check(state: State, decided: Verdict) -> Check:
    open_gate = state.open_gate
    if decided.conclusion is None:
        summary = "The status comment on the issue says where the run stands."
    elif open_gate and decided == verdict(state):
        summary = gate(state, open_gate)
    else:
        summary = text.plain(f"{decided.reason}.") + "\n\n" + _fill("comments/checks.md", state)
    return Check(VERDICT, decided.conclusion, decided.reason, summary, about=open_gate.id if open_gate else 0)


def checks(state: State) -> list[Check]:
    """The head's checks, without the verdict. A pass is shown only on the code that earned it."""
    if state.head is None:
        return []
    shown = {name: _check(name, standing) for name, standing in standings(state, state.head.code).items()}
    if state.head.code == state.code and state.stage and state.stage.review and not state.open_gate:
        # Until all are in, nobody knows whether the others must be held back.
        shown = {name: check for name, check in shown.items() if name not in state.stage.review}
    if state.head.code != state.code and state.open_gate:
        failing = _failing(state)
        for name, standing in _standings(state).items():
            if standing.done in failing:
                check = _check(name, standing)
                shown[name] = Check(check.name, "failure", f"{check.title} (code not pushed)", check.summary)
    for name, check in shown.items():
        if check.conclusion is None and (state.over or state.open_gate or state.head.code != state.code):
            shown[name] = Check(check.name, "cancelled", "No longer waiting for CI", check.summary)
    return [shown[name] for name in CHECKS if name in shown]


def _check(name: str, standing: Standing) -> Check:
    result, outcome = standing.done.result, OUTCOMES[standing.outcome]
    title = result.headline if standing.done.stage.review else outcome[0].upper() + outcome[1:]
    return Check(
        names.CHECK_PREFIX + name,
        standing.conclusion,
        title,
        result.report,
        result.marks,
        standing.done.position,
    )
