"""The forms that values take in a repository's settings, and the short ways to write them."""

import posixpath
import re
from typing import Annotated, ClassVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from gatecrew.pipeline.value import Value

_LOGIN = r"[A-Za-z0-9][A-Za-z0-9_-]*"
_APPROVER = rf"^@?{_LOGIN}(/[A-Za-z0-9_][A-Za-z0-9_.-]*)?$"
_BOT = rf"^@?({_LOGIN})(\[[Bb][Oo][Tt]\])?$"


class Section(Value):
    model_config = ConfigDict(use_attribute_docstrings=True)

    short: ClassVar[str] = ""
    """The key whose value may stand for the whole section."""

    @model_validator(mode="before")
    @classmethod
    def _written_out(cls, value: object) -> object:
        return cls.long_form(value)

    @classmethod
    def long_form(cls, value: object) -> object:
        return {cls.short: value} if cls.short and isinstance(value, str | list) else value


def _one_command(value: object) -> object:
    if isinstance(value, list) and value and all(isinstance(step, str) for step in value):
        return " && ".join(f"{{ {step}\n}}" if re.search(r"[;\n#]|\|\|", step) else step for step in value)
    return value


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) *(s|m|min|h|)", value.strip()):
        return float(found[1]) * {"m": 60, "min": 60, "h": 3600}.get(found[2], 1)
    raise ValueError("write a length of time such as 90s, 10m or 2h")


def listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def named(value: object) -> object:
    names = listed(value)
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: {} for name in names}
    return value


def folder(path: str) -> str:
    path = posixpath.normpath(path)
    if path.startswith("/") or ".." in path.split("/") or "\\" in path:
        raise ValueError("name a folder inside the repository, such as apps/web")
    return "" if path == "." else path


def _pattern(pattern: str) -> str:
    """Git's patterns know no `./`, so one written that way would silently match nothing."""
    if re.search(r"\\(?![ #!*?\[\]\\])", pattern):
        raise ValueError("separate folders with `/`")
    return pattern[1:] if pattern.startswith("./") else pattern


def _expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"this is not a regular expression ({error})") from None
    return pattern


def _approver(name: str) -> str:
    if not re.fullmatch(_APPROVER, name):
        raise ValueError(f"`{name}` is not a login or an `org/team`. Write several as `[a, b]`")
    return name.removeprefix("@").lower()


def _bot(name: str) -> str:
    if not (found := re.fullmatch(_BOT, name)):
        raise ValueError(f"`{name}` is not a bot's login, such as `dependabot`. Write several as `[a, b]`")
    return f"{found[1].lower()}[bot]"


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]
Command = Annotated[Text, BeforeValidator(_one_command)]
Expression = Annotated[str, AfterValidator(_expression)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600), BeforeValidator(_seconds)]
Patterns = Annotated[tuple[Annotated[Text, AfterValidator(_pattern)], ...], BeforeValidator(listed)]
Names = Annotated[tuple[Text, ...], BeforeValidator(listed)]
People = Annotated[tuple[Annotated[Text, AfterValidator(_approver)], ...], BeforeValidator(listed)]
Bots = Annotated[tuple[Annotated[Text, AfterValidator(_bot)], ...], BeforeValidator(listed)]
Environment = dict[
    Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")],
    Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")],
]
