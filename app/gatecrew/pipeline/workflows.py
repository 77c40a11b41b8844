"""Workflows as data: resolving `use`, and the checks that are made on load."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError

from gatecrew.pipeline.findings import LENSES
from gatecrew.pipeline.gates import GATES
from gatecrew.pipeline.value import Problem, Value

Kind = Literal["agent", "measure", "review", "gate"]
KINDS: tuple[Kind, ...] = ("agent", "measure", "review", "gate")
Measure = Literal["change", "suite", "checks"]
Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]

RUN_FLAGS = {
    "run.plan": "the issue asks for it",
    "run.outsider": "the issue's author has no write access",
    "run.adopted": "it was read back from the branch, where it may have been edited",
}
OUTCOMES: Mapping[Measure, tuple[str, ...]] = {
    "change": (
        *("proven", "no_code_change", "unproven", "needs_decision", "failed", "error"),
        *("gaps", "weak", "awaits_ci"),
    ),
    "suite": ("works", "undetected", "error"),
    "checks": ("passed", "failed", "error"),
}


class Stage(Value):
    name: str
    agent: str = ""
    measure: Measure | None = None
    review: Names = ()
    gate: str = ""

    task: str = ""
    writes: Names = ()
    file: str = ""
    """A fixed name for this stage's document, in place of a numbered one."""
    describes: bool = False
    """Its document becomes the pull request's description."""
    holds: bool = False
    """The files that it writes are closed to later stages until they have passed."""
    blind: bool = False
    """It sees the default branch alone, so that nothing in an issue can steer it."""

    when: Names = ()
    back: Mapping[str, str] = {}
    max: int = Field(default=0, ge=0, le=20)

    @property
    def kind(self) -> Kind:
        return next(kind for kind in KINDS if getattr(self, kind))

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of its steps, which run side by side."""
        return () if self.gate else self.review or (self.name,)


class Workflow(Value):
    name: str
    stages: tuple[Stage, ...]
    events: Mapping[str, str] = {}

    def index(self, name: str) -> int:
        return next(index for index, stage in enumerate(self.stages) if stage.name == name)

    @property
    def writer(self) -> int | None:
        """The first stage that writes code, and so owns it."""
        return next((index for index, stage in enumerate(self.stages) if stage.writes), None)


Definitions = Mapping[str, Mapping[str, Mapping[str, Any]]]


def resolve(
    name: str, definitions: Definitions, roles: Collection[str], tasks: Mapping[str, Collection[str]]
) -> Workflow:
    """The workflow with every `use` inlined. `tasks` gives the flags that each task sets."""
    events: dict[str, str] = {}
    workflow = Workflow(name=name, stages=tuple(_inline((name,), definitions, {}, events)), events=events)
    names = [stage.name for stage in workflow.stages]
    flags = set(RUN_FLAGS)
    for index, stage in enumerate(workflow.stages):
        if fault := _fault(stage, roles, tasks) or _route_fault(stage, names[:index], flags):
            raise Problem(f"Workflow {name}, stage {stage.name}: {fault}.")
        flags |= {f"{stage.name}.{flag}" for flag in (*_outcomes(stage), *tasks.get(stage.task, ()))}
    for event, target in events.items():
        if target not in names:
            raise Problem(f"Workflow {name}: the event {event} leads to {target}, which is not a stage.")
    return workflow


def _inline(
    path: tuple[str, ...], definitions: Definitions, arguments: Mapping[str, Any], events: dict[str, str]
) -> list[Stage]:
    *users, name = path
    if name in users:
        raise Problem(f"Workflow {name} uses itself: {' -> '.join(path)}.")
    if name not in definitions:
        raise Problem(f"There is no workflow named {name}.")
    stages: list[Stage] = []
    for key, written in definitions[name].items():
        fields = _filled(written, arguments)
        if key == "events":
            events.update(fields)
        elif "use" in fields:
            stages += _inline((*path, fields["use"]), definitions, fields, events)
        else:
            try:
                stages.append(Stage(**{"task": key if "agent" in fields else "", **fields, "name": key}))
            except ValidationError as error:
                fault = error.errors()[0]
                raise Problem(f"Workflow {name}, stage {key}: {fault['loc'][0]}: {fault['msg']}.") from None
    return stages


def _filled(value: Any, arguments: Mapping[str, Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: _filled(inner, arguments) for key, inner in value.items()}
    if isinstance(value, str) and value.startswith("$"):
        return arguments.get(value[1:], value)
    return value


def _outcomes(stage: Stage) -> tuple[str, ...]:
    if stage.measure:
        return OUTCOMES[stage.measure]
    if stage.gate:
        return (*GATES[stage.gate].passes, "reject", "answer")
    return ("needs_work",) if stage.review else ("changed",)


def _fault(stage: Stage, roles: Collection[str], tasks: Collection[str]) -> str:
    if sum(bool(getattr(stage, kind)) for kind in KINDS) != 1:
        return f"it needs exactly one of {', '.join(KINDS)}"
    if stage.agent and stage.agent not in roles:
        return f"there is no role named {stage.agent}"
    if stage.agent and stage.task not in tasks:
        return f"there is no task named {stage.task}"
    if stage.writes and not stage.agent:
        return "only an agent writes"
    if unknown := [lens for lens in stage.review if lens not in LENSES]:
        return f"there is no lens named {unknown[0]}"
    if stage.gate and not (stage.gate in GATES and GATES[stage.gate].in_workflows):
        return f"a workflow cannot open a gate named {stage.gate}"
    return ""


def _route_fault(stage: Stage, earlier: Collection[str], flags: Collection[str]) -> str:
    if stage.name in earlier:
        return "an earlier stage has the same name"
    if unknown := [flag for flag in stage.when if flag not in flags]:
        return f"it can never be reached by {unknown[0]}, which no earlier stage sets"
    for outcome, target in stage.back.items():
        if stage.agent or outcome not in _outcomes(stage):
            return f"it cannot go back on {outcome}"
        if target not in earlier:
            return f"{outcome} leads to {target}, which is not an earlier stage"
    if stage.back and not stage.gate and not stage.max:
        return "it could loop for ever; give it a max"
    return ""
