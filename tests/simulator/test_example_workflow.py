"""The manual's deployment workflow: its own shell steps, run against the simulator."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "deploy.yml"


@pytest.mark.skipif(not (shutil.which("jq") and shutil.which("curl")), reason="The steps need jq and curl.")
def test_its_steps_report_each_outcome_and_stop_a_replaced_deployment(github, repo, api):
    job = YAML(typ="safe").load(EXAMPLE)["jobs"]["deploy"]
    scripts = {step["name"]: step["run"] for step in job["steps"] if "run" in step}
    assert github.bot_login in job["if"]
    assert not any("${{" in script for script in scripts.values())

    def passes(name, deployment, **more):
        variables = {
            "PATH": os.environ["PATH"],
            "GITHUB_API_URL": github.api_url,
            "GITHUB_SERVER_URL": github.api_url,
            "GITHUB_REPOSITORY": repo.full_name,
            "GITHUB_RUN_ID": "7",
            "TOKEN": github.token(repo, {"deployments": "write"}),
            "DEPLOYMENT": str(deployment.id),
            "CREATOR": deployment.creator,
            "ENVIRONMENT": deployment.environment,
        }
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", scripts[name]]
        return subprocess.run(command, env=variables | more, capture_output=True).returncode == 0

    for outcome, state in {"success": "success", "failure": "failure", "cancelled": "failure"}.items():
        api.post("deployments", json={"ref": repo.sha("main"), "environment": "staging"})
        deployment = repo.deployments[-1]
        repo.deploy(repo.sha("main"), "staging", None)

        assert passes("Stop if a later deployment was asked for", deployment)
        assert passes("Report the start", deployment)
        assert passes("Report the outcome", deployment, OUTCOME=outcome)
        assert [status.state for status in deployment.statuses] == ["in_progress", state]
        assert deployment.statuses[-1].log_url.endswith("/acme/shop/actions/runs/7")

    assert not passes("Stop if a later deployment was asked for", repo.deployments[0])
