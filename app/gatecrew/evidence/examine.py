"""One project's share of a change: is there a baseline to compare with, and which tests are to run?"""

from collections.abc import Sequence

from gatecrew.evidence import paths
from gatecrew.evidence.bench import NO_COMMAND, advice, telling_output
from gatecrew.evidence.change import Change, split
from gatecrew.evidence.outcome import Outcome
from gatecrew.evidence.parts import joined, not_run
from gatecrew.evidence.proof import Manner, Proof
from gatecrew.evidence.shortcuts import lightened
from gatecrew.evidence.suite import SetUpFailed, Suite, fault_of
from gatecrew.pipeline.evidence import Evidence, EvidenceVerdict, Expectation, Printout

NO_CODE = Evidence(verdict="no_code_change", headline="No code changed, so no test is needed.")
_NO_TESTS = Outcome({}, 0)


async def examine(suite: Suite, change: Change, manner: Manner) -> Evidence:
    project = suite.project
    if not (project.commands.setup and any(paths.matches(path, project.inputs) for path in change.files)):
        return await _examine(suite, change, manner)
    async with suite.in_one_place(change.base, change.tree) as in_one_place:
        return await _examine(in_one_place, change, manner)


async def _examine(suite: Suite, change: Change, manner: Manner) -> Evidence:
    in_ci = change.settings.evidence.mode == "ci"
    if any(map(change.is_more_than_words, change.files)):
        # Rust's tests lie within its source files, so none can be picked, and all of them run.
        picks = in_ci and not any(path.endswith(".rs") for path in change.files)
        evidence = await (_changed_tests if picks else _all_tests)(suite, change, manner)
        return evidence.model_copy(update={"awaits_ci": change.settings.evidence.checks})
    if in_ci:
        return NO_CODE
    # Docs need no test, but they can break one: a doctest, or a check that an example is current.
    evidence = await _all_tests(suite, change, manner)
    return joined([NO_CODE, not_run("tests", evidence.headline)]) if evidence.verdict == "error" else evidence


async def _all_tests(suite: Suite, change: Change, manner: Manner) -> Evidence:
    baseline = await _baseline(suite, change, manner, ())
    if isinstance(baseline, Evidence):
        return baseline
    may_add_tests = any(change.kind(path) == "tests" or path.endswith(".rs") for path in change.files)
    if baseline is _NO_TESTS and not may_add_tests:
        return _untested(change)
    return await _proof(suite, change, manner, baseline, (), ())


async def _changed_tests(suite: Suite, change: Change, manner: Manner) -> Evidence:
    old_files, new_files = change.test_modules(but="added"), change.test_modules(but="deleted")
    if not new_files:
        refactored = Evidence(
            verdict="proven", headline="This was declared a refactoring, and is left to CI."
        )
        evidence = _untested(change)
        evidence = refactored if manner.refactoring and evidence.verdict == "unproven" else evidence
        return joined([evidence, _left_to_ci(change, old_files)])
    baseline = await _baseline(suite, change, manner, old_files) if old_files else _NO_TESTS
    if isinstance(baseline, Evidence):
        return baseline
    return joined(
        [await _proof(suite, change, manner, baseline, new_files, old_files), _left_to_ci(change, ())]
    )


async def _baseline(suite: Suite, change: Change, manner: Manner, only: Sequence[str]) -> Outcome | Evidence:
    if not suite.project.commands.test:
        return Evidence(verdict="error", headline=advice(suite, NO_COMMAND))
    manner.progress("Setting up, and running the tests as they were")
    try:
        baseline = await suite.baseline(change.base, only)
    except SetUpFailed as failure:
        return _ended("error", advice(suite, str(failure)), "set-up", failure.output)
    fault = fault_of(baseline)
    if not fault:
        return baseline
    if not baseline.stopped and not (baseline.itemized and baseline.results):
        files = await change.mirror.files(change.base, suite.project.path)
        started = baseline.itemized or baseline.status not in (125, 126, 127)
        if started and not any(map(change.holds_tests, files)):  # a project's first tests have no baseline
            return _NO_TESTS
    return _ended("error", advice(suite, f"the tests {fault}"), "the tests", telling_output(baseline))


async def _proof(
    suite: Suite,
    change: Change,
    manner: Manner,
    baseline: Outcome,
    new_files: tuple[str, ...],
    old_files: tuple[str, ...],
) -> Evidence:
    if not suite.project.commands.test:
        return Evidence(verdict="error", headline=advice(suite, NO_COMMAND))
    parts = await split(change, suite.project, baseline)
    try:
        suite = await lightened(suite, parts, baseline, old_files, quick=manner.quick)
        return await Proof(suite, parts, baseline, manner, new_files, old_files).evidence()
    except SetUpFailed as failure:
        return _ended("failed", f"With the change, {failure}.", "set-up", failure.output)


def _untested(change: Change) -> Evidence:
    if not any(map(change.needs_proof, change.files)):
        return NO_CODE
    return Evidence(verdict="unproven", headline="No test ran: the change adds none. Add one that checks it.")


def _left_to_ci(change: Change, removed: Sequence[str]) -> Evidence:
    """CI runs the other tests in their new form only, so a change to what serves them goes unseen."""
    unchecked = [
        path
        for path, file in change.files.items()
        if change.kind(path) == "tests" and not change.holds_tests(path)
        if file.status != "added" or paths.is_test_setting(path)
    ]
    listed = [
        *(Expectation(test=path, how="was removed") for path in removed),
        *(Expectation(test=path, how="serves tests that were not run here") for path in unchecked),
    ]
    return Evidence(
        verdict="needs_decision" if listed else "no_code_change",
        headline=f"A person has to decide: {listed[0].test} {listed[0].how}." if listed else "",
        changed_expectations=tuple(listed),
        caveats=("Only the changed tests ran here. The rest of the suite is left to CI.",),
    )


def _ended(verdict: EvidenceVerdict, headline: str, name: str, output: str) -> Evidence:
    return Evidence(verdict=verdict, headline=headline, failures=(Printout(name=name, output=output),))
