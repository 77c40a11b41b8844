"""A Django and a React project in one repository, with PostgreSQL."""

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("django")]


@pytest.mark.parametrize("touched", [["django"], ["react"], ["django", "react"]], ids="+".join)
def test_only_the_touched_projects_run(open_sample, touched):
    samples, (_, checkout) = [open_sample(name)[0] for name in touched], open_sample("django")
    checkout.edit(*(sample["edits"][name] for sample in samples for name in ("fix", "test")))

    answer = checkout.verify("--quick")

    assert (answer["verdict"], answer["fail_to_pass"]) == ("proven", [sample["red"] for sample in samples])
    assert len(answer["commands"]) == len(touched)


def test_one_projects_proof_does_not_cover_the_other(open_sample):
    (api, checkout), (web, _) = open_sample("django"), open_sample("react")
    checkout.edit(api["edits"]["fix"], web["edits"]["fix"], web["edits"]["test"])

    assert checkout.verify("--quick")["verdict"] == "unproven"


@pytest.mark.parametrize("name", ["django", "react"])
def test_the_whole_report_measures_strength(open_sample, name):
    sample, checkout = open_sample(name)
    checkout.edit(sample["edits"]["fix"], sample["edits"]["test"])

    answer = checkout.verify()

    assert answer["verdict"] == "proven"
    assert answer["strength"]["lines_run"] == answer["strength"]["lines_measured"] == 1
    assert answer["strength"]["mutants_caught"]
