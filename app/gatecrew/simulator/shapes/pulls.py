"""Pull requests, reviews and inline comments."""

from gatecrew.simulator.clock import stamp
from gatecrew.simulator.refusal import Json
from gatecrew.simulator.shapes import accounts, issues
from gatecrew.simulator.state import Pull, Repo, Review, ReviewComment


def _hrefs(**links: str) -> Json:
    return {name: {"href": address} for name, address in links.items()}


def _end(repo: Repo, branch: str, sha: str) -> Json:
    return {
        "label": f"{repo.owner.login}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": accounts.user(repo.owner),
        "repo": accounts.repository(repo),
    }


def listed(pull: Pull) -> Json:
    own = issues.pull_links(pull)
    related = {
        "issue": issues.url(pull),
        "comments": f"{issues.url(pull)}/comments",
        "commits": f"{own['url']}/commits",
        "review_comments": f"{own['url']}/comments",
        "review_comment": f"{pull.repo.url}/pulls/comments{{/number}}",
        "statuses": f"{pull.repo.url}/statuses/{pull.head_sha}",
    }
    return {
        **{name: value for name, value in issues.shared_with_pulls(pull).items() if name != "reactions"},
        **own,
        "head": _end(pull.head_repo, pull.head, pull.head_sha),
        "base": _end(pull.repo, pull.base, pull.base_sha),
        "draft": pull.draft,
        "merge_commit_sha": pull.merge_commit_sha,
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
        **{f"{name}_url": address for name, address in related.items()},
        "_links": _hrefs(self=own["url"], html=own["html_url"], **related),
    }


def pull(pull: Pull) -> Json:
    return {
        **listed(pull),
        **pull.size,
        "merged": pull.merged,
        "merged_by": pull.merged_by and accounts.user(pull.merged_by),
        "mergeable": None,
        "mergeable_state": "unknown",
        "maintainer_can_modify": pull.from_fork,
        "comments": len(pull.comments),
        "review_comments": len(pull.review_comments),
    }


def review(review: Review) -> Json:
    page, url = (
        f"{issues.page(review.pull)}#pullrequestreview-{review.id}",
        issues.pull_links(review.pull)["url"],
    )
    return {
        **issues.authored("PRR", review),
        "body": review.body,
        "state": review.state,
        "commit_id": review.commit_id,
        "html_url": page,
        "pull_request_url": url,
        "_links": _hrefs(html=page, pull_request=url),
        **({} if review.state == "PENDING" else {"submitted_at": stamp(review.updated_at)}),
    }


def review_comment(comment: ReviewComment) -> Json:
    pull, place = comment.review.pull, comment.place
    url, page = (
        f"{pull.repo.url}/pulls/comments/{comment.id}",
        f"{issues.page(pull)}#discussion_r{comment.id}",
    )
    pull_url = issues.pull_links(pull)["url"]
    where = {
        "commit_id": comment.review.commit_id,
        "line": place.line,
        "start_line": place.start_line,
        "position": place.position,
    }
    return {
        **issues.post("PRRC", comment, url, page),
        **where,
        **{f"original_{name}": value for name, value in where.items()},
        "path": place.path,
        "side": place.side,
        "start_side": place.start_side,
        "diff_hunk": place.hunk,
        "subject_type": "line",
        "pull_request_review_id": comment.review.id,
        "pull_request_url": pull_url,
        "_links": _hrefs(self=url, html=page, pull_request=pull_url),
        **({"in_reply_to_id": comment.in_reply_to} if comment.in_reply_to else {}),
    }
