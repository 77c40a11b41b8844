import pytest

from gatecrew.pipeline.value import Problem
from gatecrew.settings.repository import PATHS, from_files
from tests.settings.files import parse

OWNERS = b"""\
commands: {setup: make deps, test: make test}
services: [postgres]
evidence: {mode: ci, checks: [unit]}
protected_paths: [migrations/]
review: advisory
gates:
  release: [acme/release]
  plan: acme/architects
"""


def test_mappings_merge_and_the_rest_replaces():
    own = b"""\
commands: {test: pytest}
services: redis
evidence: {wait: 2h}
protected_paths: [billing/]
review: {nits: 1}
gates: {release: {requester: no}, plan: maintainer}
"""
    assert parse(own, OWNERS) == parse(b"""\
commands: {setup: make deps, test: pytest}
services: [postgres, redis]
evidence: {mode: ci, checks: [unit], wait: 2h}
protected_paths: [billing/]
review: {mode: advisory, nits: 1}
gates: {release: {approvers: acme/release, requester: no}, plan: maintainer}
""")


@pytest.mark.parametrize("own", [None, b"", b"# nothing yet\n", b"{}"])
def test_with_nothing_of_its_own_a_repository_has_the_owners_settings(own):
    assert parse(own, OWNERS) == parse(OWNERS)


def test_a_repository_can_leave_what_does_not_suit_it():
    read = parse(b"evidence: host\nservices: []\nprojects: [web]", OWNERS)

    assert (read.evidence.checks, read.services, read.commands.test) == ((), {}, None)
    assert parse(b"commands: {test: x}", b"projects: [web]").projects == {}


@pytest.mark.parametrize(
    ("own", "owners", "start"),
    [
        (
            b"review: advisory",
            b"\nreview: advisry",
            ".github/gatecrew.yml in the owner's `.github` repository, line 2",
        ),
        (None, b"\xff", ".github/gatecrew.yml in the owner's `.github` repository, line 1"),
        (b"\n\ngates: {release: a b}", OWNERS, ".github/gatecrew.yml, line 3"),
        (b"\nservices: a, b", OWNERS, ".github/gatecrew.yml, line 2"),
        (b"\nevidence: {checks: []}", OWNERS, ".github/gatecrew.yml, line 2"),
        (b"- review", OWNERS, ".github/gatecrew.yml, line 1"),
    ],
)
def test_a_fault_on_either_side_names_its_file_and_line(own, owners, start):
    with pytest.raises(Problem) as caught:
        parse(own, owners)

    assert str(caught.value).startswith(start)


def test_the_file_may_end_in_yaml_but_there_is_only_one():
    yml, yaml = PATHS

    assert from_files({yaml: b"review: {nits: 1}"}, {yaml: OWNERS}) == parse(b"review: {nits: 1}", OWNERS)
    with pytest.raises(Problem, match=r"^\.github/gatecrew\.yaml, line 1"):
        from_files({yaml: b"reveiw: advisory"})
    with pytest.raises(Problem, match="Keep one of them"):
        from_files({yml: b"", yaml: b""})
