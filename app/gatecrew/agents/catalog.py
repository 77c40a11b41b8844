"""The roles and the kinds of task, read from prompts/, and the result that each task asks for."""

from collections.abc import Mapping
from functools import cache
from types import GenericAlias
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, create_model, model_validator
from ruamel.yaml import YAML

from gatecrew.agents.wording import PROMPTS, phrase
from gatecrew.pipeline.findings import Claim
from gatecrew.pipeline.value import Problem, Value
from gatecrew.settings.model import Tier

ToolName = Literal["read", "list", "search", "edit", "write", "delete", "run", "set_up"]


class Role(Value):
    name: str
    title: str
    tier: Tier = "default"
    tools: tuple[ToolName, ...]
    text: str


class Fields(Value):
    """Each mapping goes from a field of a result to its description."""

    flags: Mapping[str, str] = {}
    lists: Mapping[str, str] = {}
    texts: Mapping[str, str] = {}


class Records(Fields):
    """A list in a result, whose items have these fields."""

    about: str


class TaskKind(Fields):
    name: str
    title: str
    tier: Tier | None = None
    """Takes the place of the role's tier."""
    records: Mapping[str, Records] = {}
    requires: Mapping[str, str] = {}
    """For a flag, the list that may not be empty when it is set."""
    findings: bool = False
    text: str

    def __hash__(self) -> int:
        return hash((self.name, self.text))


def role_names() -> list[str]:
    return _names("roles")


def task_names() -> list[str]:
    return _names("tasks")


@cache
def role(name: str) -> Role:
    return Role.model_validate(_page("roles", name))


@cache
def task(name: str) -> TaskKind:
    return TaskKind.model_validate(_page("tasks", name))


def _names(folder: str) -> list[str]:
    pages = (page.name for page in (PROMPTS / folder).iterdir())
    return sorted(name.removesuffix(".md") for name in pages if name.endswith(".md"))


def _page(folder: str, name: str) -> dict[str, object]:
    if name not in (known := _names(folder)):
        raise Problem(f"{name!r} is not one of the {folder}. Choose from {', '.join(known)}.")
    page = (PROMPTS / folder / f"{name}.md").read_text(encoding="utf-8-sig")
    front, _, text = page.removeprefix("---\n").partition("\n---\n")
    return {**YAML(typ="safe").load(front), "name": name, "text": text.strip()}


def _line(text: str) -> str:
    return " ".join(text.split())


def _untitled(document: str) -> str:
    """The page that shows a document has a title already."""
    return f"#{document}" if document.startswith("# ") else document


def _filled(limit: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=limit)


Headline = Annotated[str, _filled(300), AfterValidator(_line)]
Document = Annotated[str, _filled(30_000), AfterValidator(_untitled)]
Item = Annotated[str, _filled(1000)]


@cache
def result_type(task: TaskKind) -> type[BaseModel]:
    class Result(Value):
        @model_validator(mode="after")
        def _complete(self) -> Self:
            for flag, needed in task.requires.items():
                if getattr(self, flag) and not getattr(self, needed):
                    raise ValueError(phrase("result.requires", flag=flag, needed=needed))
            return self

    fields: dict[str, Any] = {"headline": (Headline, Field(description=phrase("result.headline")))}
    if task.findings:
        # No default: an answer that leaves the findings out must not read as a pass.
        fields["findings"] = (list[Claim], Field(max_length=50))
    else:
        fields["document"] = (Document, Field(description=phrase("result.document")))
    for name, records in task.records.items():
        item = create_model(name.capitalize(), __base__=Value, **_declared(records))
        fields[name] = (
            GenericAlias(list, item),
            Field(default=[], max_length=100, description=records.about),
        )
    return create_model(task.title.replace(" ", ""), __base__=Result, **fields, **_declared(task))


def _declared(shape: Fields) -> dict[str, Any]:
    return {
        **{name: (str, Field(max_length=2000, description=about)) for name, about in shape.texts.items()},
        **{name: (bool, Field(description=about)) for name, about in shape.flags.items()},
        **{
            name: (list[Item], Field(default=[], max_length=40, description=about))
            for name, about in shape.lists.items()
        },
    }
