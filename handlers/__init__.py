"""What the App reacts to: one file for each webhook event, and the commands."""

from gatecrew.handlers import (
    check_run,
    check_suite,
    deployment_status,
    installation,
    installation_repositories,
    issue_comment,
    issues,
    merge_group,
    pull_request,
    pull_request_review,
    pull_request_review_comment,
    push,
    repository,
)
from gatecrew.handlers.registry import Malformed, read

# Importing an event's file registers its handlers.
__all__ = [
    "Malformed",
    "check_run",
    "check_suite",
    "deployment_status",
    "installation",
    "installation_repositories",
    "issue_comment",
    "issues",
    "merge_group",
    "pull_request",
    "pull_request_review",
    "pull_request_review_comment",
    "push",
    "read",
    "repository",
]
