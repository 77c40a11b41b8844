"""Check runs, their suites and annotations, and merge groups."""

from gatecrew.simulator.clock import stamp
from gatecrew.simulator.refusal import Json
from gatecrew.simulator.shapes import accounts, commits, issues
from gatecrew.simulator.state import CheckRun, Pull, QueueEntry


def _pull(pull: Pull) -> Json:
    repo = {"id": pull.repo.id, "url": pull.repo.url, "name": pull.repo.name}
    return {
        "id": pull.id,
        "number": pull.number,
        "url": issues.pull_links(pull)["url"],
        "head": {"ref": pull.head, "sha": pull.head_sha, "repo": repo},
        "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repo},
    }


def _pulls(run: CheckRun) -> list[Json]:
    """GitHub leaves out those from forks."""
    pulls = (pull for pull in run.repo.pulls if pull.state == "open" and not pull.from_fork)
    return [_pull(pull) for pull in pulls if pull.head_sha == run.head_sha]


def check_run(run: CheckRun) -> Json:
    url, page = f"{run.repo.url}/check-runs/{run.id}", f"{run.repo.html_url}/runs/{run.id}"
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
        "pull_requests": _pulls(run),
    }


def _short_suite(run: CheckRun) -> Json:
    return {
        "id": run.suite_id,
        "head_sha": run.head_sha,
        "head_branch": next((name for name in run.repo.branches if run.repo.tip(name) == run.head_sha), None),
        "pull_requests": _pulls(run),
    }


def delivered(run: CheckRun) -> Json:
    return check_run(run) | {"check_suite": _short_suite(run)}


def suite(runs: list[CheckRun]) -> Json:
    """One App's latest runs on one commit, as a re-run leaves their suite."""
    run = runs[0]
    url = f"{run.repo.url}/check-suites/{run.suite_id}"
    return {
        **accounts.identity("CS", run.suite_id),
        **_short_suite(run),
        "status": "queued",
        "conclusion": None,
        "before": None,
        "after": run.head_sha,
        "url": url,
        "check_runs_url": f"{url}/check-runs",
        "latest_check_runs_count": len(runs),
        "app": accounts.app(run.app),
        "head_commit": commits.simple(run.repo, run.head_sha),
        "created_at": stamp(run.created_at),
        "updated_at": stamp(run.repo.world.clock.now()),
    }


def merge_group(entry: QueueEntry) -> Json:
    return {
        "head_sha": entry.sha,
        "head_ref": entry.ref,
        "base_sha": entry.base_sha,
        "base_ref": f"refs/heads/{entry.branch}",
        "head_commit": commits.simple(entry.pull.repo, entry.sha),
    }


def annotation(run: CheckRun, annotation: Json) -> Json:
    return {**annotation, "blob_href": f"{run.repo.html_url}/blob/{run.head_sha}/{annotation['path']}"}
