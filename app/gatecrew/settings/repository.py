"""A repository's own settings: `.github/gatecrew.yml` on its default branch."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gatecrew.pipeline.gates import GATES
from gatecrew.pipeline.value import Problem
from gatecrew.settings.forms import (
    Bots,
    Command,
    Environment,
    Expression,
    Names,
    Number,
    Patterns,
    People,
    Seconds,
    Section,
    Text,
    folder,
    listed,
    named,
)

PATH = ".github/gatecrew.yml"
PATHS = (PATH, ".github/gatecrew.yaml")
KNOWN_SERVICES = ("postgres", "redis")
SCANS = ("lint", "types", "audit", "complexity")


class Commands(Section):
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


class Service(Section):
    """A server on the sandbox's own loopback, started afresh for each run of the tests."""

    start: Command | None = None
    ready: Command | None = None
    env: Environment = Field(default_factory=dict)


def _startable(services: dict[str, Service]) -> dict[str, Service]:
    for name, service in services.items():
        if service.start is None and name not in KNOWN_SERVICES:
            raise ValueError(f"give `{name}` a `start` command; built in are {', '.join(KNOWN_SERVICES)}")
    return services


Services = Annotated[dict[Text, Service], BeforeValidator(named), AfterValidator(_startable)]


class Project(Section):
    path: Annotated[str, AfterValidator(folder)] | None = None
    """Its folder, if that is not its name."""
    also: Patterns = ()
    """Files elsewhere that its tests depend on."""
    commands: Commands = Commands()
    env: Environment = Field(default_factory=dict)
    services: Services = Field(default_factory=dict)
    reports: Patterns = ()


class Timeouts(Section):
    setup: Seconds = 1200
    test: Seconds | None = None
    """By default 30 minutes for the baseline, and for a change a minute plus ten times the baseline."""
    scan: Seconds = 300
    mutation: Seconds = 120


class EvidenceSettings(Section):
    short = "mode"

    mode: Literal["host", "ci"] = "host"
    checks: Names = ()
    """The CI checks to wait for."""
    wait: Seconds = 3600

    @model_validator(mode="after")
    def _names_checks(self) -> Self:
        if (self.mode == "ci") != bool(self.checks):
            raise ValueError("`ci` and its checks go together, as in `{mode: ci, checks: [test]}`")
        return self


class Measure(Section):
    """A named command. It must succeed, and the number that it prints must lie within the bounds."""

    run: Command
    pattern: Expression | None = None
    """Finds the number; by default it is the last one printed."""
    min: Number | None = None
    max: Number | None = None


class Paths(Section):
    """Overrules what a path is taken for."""

    source: Patterns = ()
    tests: Patterns = ()
    docs: Patterns = ()


class Budget(Section):
    run_usd: Annotated[Number, Field(gt=0)] | None = None
    """Only ever lowers the operator's cap."""


class Review(Section):
    short = "mode"

    mode: Literal["blocking", "advisory", "on_request"] = "blocking"
    exempt_paths: Patterns = ()
    exempt_bases: Names = ()
    bots: Bots = ("dependabot[bot]", "renovate[bot]")
    demand: Annotated[tuple[Literal["tests", "expectations"], ...], BeforeValidator(listed)] = ()
    nits: Annotated[int, Field(ge=0)] = 5
    skip: Patterns = ()


class Approvers(Section):
    short = "approvers"

    approvers: People = ()
    requester: bool = True


def _gate(name: str) -> str:
    if name not in (*GATES, "override"):
        raise ValueError(f"this is no gate; choose from {', '.join((*GATES, 'override'))}")
    return name


class Export(Section):
    folder: Annotated[Text, AfterValidator(folder)] = "docs/briefs"
    commit: Literal["all", "summary"] = "all"


class Ci(Section):
    fixes: Annotated[int, Field(ge=0, le=10)] = 2
    ignore: Names = ()


class RepositorySettings(Section):
    commands: Commands = Commands()
    env: Environment = Field(default_factory=dict)
    services: Services = Field(default_factory=dict)
    reports: Patterns = ()
    """JUnit XML files that the test command writes."""
    projects: Annotated[dict[Annotated[Text, AfterValidator(folder)], Project], BeforeValidator(named)] = (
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
    review: Review = Review()
    gates: dict[Annotated[str, AfterValidator(_gate)], Approvers] = Field(default_factory=dict)
    gate_before: Names = ()
    export: Export = Export()
    ci: Ci = Ci()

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


def parse(data: bytes | None, defaults: bytes | None = None) -> RepositorySettings:
    """`None` stands for no file. A file with a fault raises Problem, and never gives the defaults."""
    data = defaults if data is None else data
    if data is None:
        return RepositorySettings()
    from gatecrew.settings import yaml_file  # the YAML parser is slow to import

    return yaml_file.read(RepositorySettings, data, PATH)


def from_files(
    files: Mapping[str, bytes], defaults: Mapping[str, bytes] | bytes | None = None
) -> RepositorySettings:
    """`files` holds those of `PATHS` that exist, and `defaults` the same for the owner's `.github`."""
    return parse(_only(files), _only(defaults) if isinstance(defaults, Mapping) else defaults)


def _only(files: Mapping[str, bytes]) -> bytes | None:
    found = [path for path in PATHS if path in files]
    if len(found) > 1:
        raise Problem(f"Both {found[0]} and {found[1]} exist. Keep one of them.")
    return files[found[0]] if found else None
