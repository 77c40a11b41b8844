import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gatecrew.pipeline.value import Problem
from gatecrew.settings.repository import RepositorySettings, parse

SAMPLE = """\
# Réglages
commands:
  setup: [npm ci, npm run build]
  test: |
    npm test
env: {PYTHON: 3.10, AGENT: 007, DEBUG: yes, CITY: Zürich}
services: [postgres]
timeouts: {test: 10m}
evidence: {mode: ci, checks: [unit, e2e], wait: 2h}
measures:
  size: {run: wc -c dist/app.js, max: 5000}
blocking: [lint, size]
budget: {run_usd: 5}
protected_paths: ./migrations/**
bare_commands: no
"""


def test_every_value_is_read_as_it_was_typed():
    read = parse(SAMPLE.encode())

    assert read.commands.setup == "npm ci && npm run build"
    assert read.commands.test == "npm test"
    assert read.env == {"PYTHON": "3.10", "AGENT": "007", "DEBUG": "yes", "CITY": "Zürich"}
    assert list(read.services) == ["postgres"]
    assert (read.timeouts.test, read.evidence.wait) == (600, 7200)
    assert read.evidence.checks == ("unit", "e2e")
    assert read.measures["size"].max == 5000
    assert read.budget.run_usd == 5
    assert read.protected_paths == ("/migrations/**",)
    assert read.bare_commands is False


@pytest.mark.parametrize("start", ["", "\ufeff", "---\n"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_the_way_that_the_file_was_saved_makes_no_difference(start, ending):
    text = SAMPLE.replace("    npm test\n", "    cd web\n    npm test\n")

    assert parse((start + text).replace("\n", ending).encode()) == parse(text.encode())


@pytest.mark.parametrize("data", [None, b"", b"\xef\xbb\xbf", b"# nothing yet\r\n", b"---\n"])
def test_no_settings_are_the_defaults(data):
    assert parse(data) == RepositorySettings()


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("env: {}\ncomands: {test: x}", 2, "Did you mean `commands`?"),
        ("commands:\n  setup: x\n  Tests: x", 3, "Did you mean `test`?"),
        ("projects:\n  env:\n    comands: {}", 3, "Did you mean `commands`?"),
        ("budget: {zzz: 1}", 1, "Valid here: run_usd"),
        ("protected_paths: [a]\nenv: {}\nprotected_paths: [b]", 3, "already set on line 1"),
        ("env: {}\nprotected_paths:\nbudget: {}", 2, "has no value"),
        ("commands:\n\ttest: x", 2, "not tabs"),
        ("commands:\n  test: ! grep x y", 2, "quotes"),
        ("protected_paths:\n  - !keep/**", 2, "quotes"),
        ("protected_paths: ['db\\migrations']", 1, "separate folders"),
        ("env: {}\n---\nenv: {}", 2, "not valid YAML"),
        ("budget:\n  run_usd: 5,50", 2, "valid number"),
        ("budget: {run_usd: nan}", 1, "finite"),
        ("timeouts: {test: soon}", 1, "such as 90s"),
        ("env: {}\nevidence: ci", 2, "checks: [test]"),
        ("env: {}\nblocking: [lnt]", 2, "choose from lint"),
        ("services: [mongo]", 1, "`start` command"),
        ("projects: {../x: {}}", 1, "inside the repository"),
        ("commands: {test: x}\nprojects: [web]", 2, "under each project"),
        ("- commands", 1, "key: value"),
        ("a: &a [*a]", 1, "aliases"),
    ],
)
def test_a_mistake_gets_its_line_and_what_to_do(text, line, words):
    with pytest.raises(Problem) as caught:
        parse(text.encode())

    assert f"gatecrew.yml, line {line}: " in str(caught.value)
    assert words in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_is_named_as_the_cause(encoding):
    with pytest.raises(Problem, match="Save the file as UTF-8"):
        parse(SAMPLE.encode(encoding))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(0, len(SAMPLE)), st.integers(0, 12), st.text(":-[]{}&*!|>#%?'\"\n\t\0 a1", max_size=4))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(at, cut, typed):
    try:
        read = parse((SAMPLE[:at] + typed + SAMPLE[at + cut :]).encode())
    except Problem as problem:
        assert "gatecrew.yml" in str(problem)
    else:
        assert read != RepositorySettings()
