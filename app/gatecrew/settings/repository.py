"""A repository's own settings: `.github/gatecrew.yml` on its default branch."""

import posixpath
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from gatecrew.pipeline.value import Value

PATH = ".github/gatecrew.yml"
KNOWN_SERVICES = ("postgres", "redis")
SCANS = ("lint", "types", "audit", "complexity")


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


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _named(value: object) -> object:
    names = _listed(value)
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: {} for name in names}
    return value


def _folder(path: str) -> str:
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


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]
Command = Annotated[Text, BeforeValidator(_one_command)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600), BeforeValidator(_seconds)]
Patterns = Annotated[tuple[Annotated[Text, AfterValidator(_pattern)], ...], BeforeValidator(_listed)]
Names = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
Environment = dict[
    Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")],
    Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")],
]


class Commands(Value):
    setup: Command | None = None
    """Installs what the tests need. With `audit`, the only command that has network."""
    build: Command | None = None
    """Runs before each run of the tests, for tests that load compiled output."""
    test: Command | None = None
    test_files: Command | None = None
    """Runs only the test files that stand in for `{files}`."""
    lint: Command | None = None
    types: Command | None = None
    audit: Command | None = None

    @model_validator(mode="after")
    def _takes_files(self) -> Self:
        if self.test_files and "{files}" not in self.test_files:
            raise ValueError("`test_files` needs `{files}` where the paths go")
        return self


class Service(Value):
    """A server on the sandbox's own loopback, started afresh for each run of the tests."""

    start: Command | None = None
    ready: Command | None = None
    env: Environment = Field(default_factory=dict)


def _startable(services: dict[str, Service]) -> dict[str, Service]:
    for name, service in services.items():
        if service.start is None and name not in KNOWN_SERVICES:
            raise ValueError(f"give `{name}` a `start` command; built in are {', '.join(KNOWN_SERVICES)}")
    return services


Services = Annotated[dict[Text, Service], BeforeValidator(_named), AfterValidator(_startable)]


class Project(Value):
    path: Annotated[str, AfterValidator(_folder)] | None = None
    """Its folder, if that is not its name."""
    also: Patterns = ()
    """Files elsewhere that its tests depend on."""
    commands: Commands = Commands()
    env: Environment = Field(default_factory=dict)
    services: Services = Field(default_factory=dict)
    reports: Patterns = ()


class Timeouts(Value):
    setup: Seconds = 1200
    test: Seconds | None = None
    """By default 30 minutes for the baseline, and for a change a minute plus ten times the baseline."""
    scan: Seconds = 300
    mutation: Seconds = 120


class EvidenceSettings(Value):
    mode: Literal["host", "ci"] = "host"
    checks: Names = ()
    """The CI checks to wait for."""
    wait: Seconds = 3600

    @model_validator(mode="before")
    @classmethod
    def _short(cls, value: object) -> object:
        return {"mode": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _names_checks(self) -> Self:
        if (self.mode == "ci") != bool(self.checks):
            raise ValueError("`ci` and its checks go together, as in `{mode: ci, checks: [test]}`")
        return self


class Measure(Value):
    """A named command. It must succeed, and the number that it prints must lie within the bounds."""

    run: Command
    pattern: Annotated[str, AfterValidator(_expression)] | None = None
    """Finds the number; by default it is the last one printed."""
    min: Number | None = None
    max: Number | None = None


class Paths(Value):
    """Overrules what a path is taken for."""

    source: Patterns = ()
    tests: Patterns = ()
    docs: Patterns = ()


class Budget(Value):
    run_usd: Annotated[Number, Field(gt=0)] | None = None
    """Only ever lowers the operator's cap."""


class RepositorySettings(Value):
    commands: Commands = Commands()
    env: Environment = Field(default_factory=dict)
    services: Services = Field(default_factory=dict)
    reports: Patterns = ()
    """JUnit XML files that the test command writes."""
    projects: Annotated[dict[Annotated[Text, AfterValidator(_folder)], Project], BeforeValidator(_named)] = (
        Field(default_factory=dict)
    )
    paths: Paths = Paths()
    timeouts: Timeouts = Timeouts()
    evidence: EvidenceSettings = EvidenceSettings()
    measures: dict[Text, Measure] = Field(default_factory=dict)
    blocking: Names = ()
    """The scans and measures that fail the evidence. A secret always does."""
    budget: Budget = Budget()
    protected_paths: Patterns = ()
    bare_commands: bool = True

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        known = (*SCANS, *self.measures)
        if unknown := [name for name in self.blocking if name not in known]:
            raise ValueError(f"`blocking` names `{unknown[0]}`; choose from {', '.join(known)}")
        if taken := [name for name in self.measures if name in SCANS]:
            raise ValueError(f"`measures` cannot use the name `{taken[0]}`, which is a scan's")
        if self.projects and (self.commands != Commands() or self.reports):
            raise ValueError("`projects` is set, so put `commands` and `reports` under each project")
        return self


def parse(data: bytes | None) -> RepositorySettings:
    """`None` stands for no file. A file with a fault raises Problem, and never gives the defaults."""
    if data is None:
        return RepositorySettings()
    from gatecrew.settings import yaml_file  # the YAML parser is slow to import

    return yaml_file.read(RepositorySettings, data, PATH)
