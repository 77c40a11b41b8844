"""Check runs and their annotations."""

from gatecrew.simulator.clock import stamp
from gatecrew.simulator.refusal import Json
from gatecrew.simulator.shapes import accounts, issues
from gatecrew.simulator.state import CheckRun, Pull


def _pull(pull: Pull) -> Json:
    repo = {"id": pull.repo.id, "url": pull.repo.url, "name": pull.repo.name}
    return {
        "id": pull.id,
        "number": pull.number,
        "url": issues.pull_links(pull)["url"],
        "head": {"ref": pull.head, "sha": pull.head_sha, "repo": repo},
        "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repo},
    }


def check_run(run: CheckRun) -> Json:
    url, page = f"{run.repo.url}/check-runs/{run.id}", f"{run.repo.html_url}/runs/{run.id}"
    pulls = [pull for pull in run.repo.pulls if pull.state == "open" and pull.head_sha == run.head_sha]
    return {
        **accounts.identity("CR", run.id),
        "name": run.name,
        "head_sha": run.head_sha,
        "external_id": run.external_id,
        "url": url,
        "html_url": page,
        "details_url": run.details_url or page,
        "status": run.status,
        "conclusion": run.conclusion,
        "started_at": stamp(run.started_at),
        "completed_at": stamp(run.completed_at),
        "output": {
            "title": run.title,
            "summary": run.summary,
            "text": run.text,
            "annotations_count": len(run.annotations),
            "annotations_url": f"{url}/annotations",
        },
        "check_suite": {"id": run.suite_id},
        "app": accounts.app(run.app),
        "pull_requests": [_pull(pull) for pull in pulls],
    }


def delivered(run: CheckRun) -> Json:
    shape = check_run(run)
    branch = next((name for name in run.repo.branches if run.repo.tip(name) == run.head_sha), None)
    shape["check_suite"] |= {
        "head_sha": run.head_sha,
        "head_branch": branch,
        "pull_requests": shape["pull_requests"],
    }
    return shape


def annotation(run: CheckRun, annotation: Json) -> Json:
    return {**annotation, "blob_href": f"{run.repo.html_url}/blob/{run.head_sha}/{annotation['path']}"}
