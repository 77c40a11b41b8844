"""Reads a YAML file that people wrote into a model, and says on which line it is wrong."""

import difflib
import re
import typing
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from gatecrew.pipeline.value import Problem

_Model = typing.TypeVar("_Model", bound=BaseModel)
_Place = tuple[str | int, ...]

LARGEST = 256 * 1024
_MOST_VALUES = 20_000  # aliases can make a small file stand for billions
_DEEPEST = 20


def read(model: type[_Model], data: bytes, name: str) -> _Model:
    """Every scalar reaches the model as the text that was typed, so `3.10` and `007` stay as they are."""
    if len(data) > LARGEST:
        raise Problem(f"{name} is larger than {LARGEST // 1024} KB. Shorten it.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Problem(f"{name}, line {line}: this is not UTF-8. Save the file as UTF-8.") from None
    root = _compose(text, name)
    document = _Document(name, text)
    if root is None or _is_empty(root):
        return model()
    values = document.value(root, ())
    try:
        return model.model_validate(values)
    except ValidationError as error:
        faults = (document.explain(model, fault) for fault in error.errors()[:10])
        raise Problem("\n".join(dict.fromkeys(faults))) from None


def _compose(text: str, name: str) -> Node | None:
    try:
        root: Node | None = YAML(typ="safe", pure=True).compose(text)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        what = ", ".join(filter(None, [error.context, error.problem]))
        hint = " Indent with spaces, not tabs." if "'\\t'" in what else ""
        raise Problem(f"{name}, line {mark.line + 1}: this is not valid YAML ({what}).{hint}") from None
    except (YAMLError, RecursionError) as error:
        raise Problem(f"{name} is not valid YAML: {str(error).splitlines()[0]}.") from None
    return root


def _is_empty(node: Node) -> bool:
    return str(node.tag).endswith(":null")


class _Document:
    """Holds the line of each value, for the messages."""

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        self._text = text
        self._lines: dict[_Place, int] = {}
        self._count = 0

    def value(self, node: Node, place: _Place) -> object:
        self._lines.setdefault(place, node.start_mark.line + 1)
        self._count += 1
        if self._count > _MOST_VALUES or len(place) > _DEEPEST:
            raise self._fault(node, "the file is too large or too deep once its aliases are written out.")
        if self._text.startswith("!", node.start_mark.index):
            raise self._fault(node, "YAML reads a leading `!` as a tag. Put the value in quotes.")
        if isinstance(node, MappingNode):
            return self._mapping(node, place)
        if isinstance(node, SequenceNode):
            return [self.value(item, (*place, index)) for index, item in enumerate(node.value)]
        if _is_empty(node):
            message = f"`{_dotted(place)}` has no value. Give it one, indented below it, or remove it."
            raise Problem(f"{self._name}, line {self._lines[place]}: {message}")
        return node.value

    def _mapping(self, node: MappingNode, place: _Place) -> dict[str, object]:
        merged: dict[str, object] = {}
        values: dict[str, object] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self._fault(
                    key, "a key must be a plain name. Put a value that starts with `{` in quotes."
                )
            if key.value in values:
                first = self._lines[*place, key.value]
                raise self._fault(key, f"`{key.value}` is already set on line {first}. Keep one of them.")
            if key.value == "<<" and isinstance(shared := self.value(value, (*place, "<<")), dict):
                merged |= shared
                continue
            self._lines[*place, key.value] = key.start_mark.line + 1
            values[key.value] = self.value(value, (*place, key.value))
        return merged | values

    def _fault(self, node: Node, message: str) -> Problem:
        return Problem(f"{self._name}, line {node.start_mark.line + 1}: {message}")

    def explain(self, model: type[BaseModel], fault: ErrorDetails) -> str:
        place = fault["loc"]
        line = next(self._lines[place[:n]] for n in range(len(place), -1, -1) if place[:n] in self._lines)
        if not place and (named := re.match(r"Value error, `(\w+)`", fault["msg"])):
            line = self._lines.get((named[1],), line)
        if fault["type"] == "extra_forbidden":
            valid = _keys(model, place[:-1])
            near = difflib.get_close_matches(str(place[-1]).lower(), valid, n=1)
            hint = f"Did you mean `{near[0]}`?" if near else f"Valid here: {', '.join(valid)}."
            what = f"`{_dotted(place)}` is not a setting. {hint}"
        else:
            reason = _REASONS.get(fault["type"], fault["msg"].removeprefix("Value error, "))
            what = f"`{_dotted(place)}`: {reason}." if place else f"{reason}."
        return f"{self._name}, line {line}: {what}"


_REASONS = {
    "model_type": "write `key: value` pairs here",
    "dict_type": "write `key: value` pairs here",
    "tuple_type": "write a list here, such as `[a, b]`",
    "string_type": "write one piece of text here, in quotes if it starts with `[` or `{`",
    "missing": "this is required",
}


def _dotted(place: Sequence[str | int]) -> str:
    return ".".join(str(part) for part in place if part != "[key]")


def _keys(model: type[BaseModel], place: _Place) -> list[str]:
    steps = iter(place)
    for step in steps:
        field = model.model_fields.get(str(step))
        if field is None:
            continue
        if typing.get_origin(field.annotation) is dict:
            next(steps, None)  # a name that the user chose
        model = next(_models(field.annotation), model)
    return list(model.model_fields)


def _models(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models(argument)
