"""Issues, labels, comments and reactions."""

from typing import Literal, get_args
from urllib.parse import quote

from gatecrew.simulator.clock import stamp
from gatecrew.simulator.refusal import Json
from gatecrew.simulator.shapes import accounts
from gatecrew.simulator.state import Comment, Issue, Label, Post, Pull, Reaction, Repo

Emoji = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]


def label(repo: Repo, label: Label) -> Json:
    return {
        **accounts.identity("LA", label.id),
        "url": f"{repo.url}/labels/{quote(label.name)}",
        "name": label.name,
        "color": label.color,
        "description": label.description or "",
        "default": False,
        "archived_at": None,
        "archived_by": None,
    }


def labels(issue: Issue) -> list[Json]:
    return [label(issue.repo, each) for each in issue.repo.labels if each.name in issue.labels]


def reaction(reaction: Reaction) -> Json:
    return {
        **accounts.identity("REA", reaction.id),
        "user": accounts.user(reaction.user),
        "content": reaction.content,
        "created_at": stamp(reaction.created_at),
    }


def authored(kind: str, post: Post) -> Json:
    return {
        **accounts.identity(kind, post.id),
        "user": accounts.user(post.user),
        "author_association": accounts.association(post.repo, post.user),
        "body": post.body or None,
    }


def post(kind: str, post: Post, url: str, html_url: str) -> Json:
    counts = {emoji: post.reactions.count(emoji) for emoji in get_args(Emoji)}
    return {
        **authored(kind, post),
        "url": url,
        "html_url": html_url,
        "created_at": stamp(post.created_at),
        "updated_at": stamp(post.updated_at),
        "reactions": {"url": f"{url}/reactions", "total_count": len(post.reacted), **counts},
    }


def url(issue: Issue) -> str:
    return f"{issue.repo.url}/issues/{issue.number}"


def page(issue: Issue) -> str:
    return f"{issue.repo.html_url}/{'pull' if isinstance(issue, Pull) else 'issues'}/{issue.number}"


def shared_with_pulls(issue: Issue) -> Json:
    return {
        **post("PR" if isinstance(issue, Pull) else "I", issue, url(issue), page(issue)),
        "number": issue.number,
        "title": issue.title,
        "state": issue.state,
        "closed_at": stamp(issue.closed_at),
        "labels": labels(issue),
        "comments_url": f"{url(issue)}/comments",
        "locked": False,
        "assignees": [],
        **dict.fromkeys(("assignee", "milestone", "active_lock_reason")),
    }


def pull_links(pull: Pull) -> Json:
    return {
        "url": f"{pull.repo.url}/pulls/{pull.number}",
        "html_url": page(pull),
        "diff_url": f"{page(pull)}.diff",
        "patch_url": f"{page(pull)}.patch",
        "merged_at": stamp(pull.closed_at) if pull.merged else None,
    }


def issue(issue: Issue) -> Json:
    return {
        **shared_with_pulls(issue),
        "state_reason": issue.state_reason,
        "comments": len(issue.comments),
        "repository_url": issue.repo.url,
        "labels_url": f"{url(issue)}/labels{{/name}}",
        "events_url": f"{url(issue)}/events",
        **({"pull_request": pull_links(issue), "draft": issue.draft} if isinstance(issue, Pull) else {}),
    }


def comment(comment: Comment) -> Json:
    address = f"{comment.repo.url}/issues/comments/{comment.id}"
    app = next((app for app in comment.repo.world.apps.values() if app.bot == comment.user), None)
    return {
        **post("IC", comment, address, f"{page(comment.issue)}#issuecomment-{comment.id}"),
        "issue_url": url(comment.issue),
        "performed_via_github_app": app and accounts.app(app),
    }
