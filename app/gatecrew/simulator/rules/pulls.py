"""Pull requests, from opening to closing. Merging is in `merges`."""

from gatecrew.simulator import prose
from gatecrew.simulator.refusal import Refused, invalid
from gatecrew.simulator.rules import approvals, issues, names, posts, threads
from gatecrew.simulator.state import Account, Issue, Pull, Repo

_NO_DRAFTS = "Draft pull requests are not supported in this repository."


def open_pull(
    repo: Repo, author: Account, head: str, base: str, title: str, body: str, *, draft: bool
) -> Pull:
    owner, _, head = head.rpartition(":")
    source = repo if owner in ("", repo.owner.login) else names.fork_of(repo, owner)
    if source is None:
        raise invalid("PullRequest", field="head", code="invalid")
    issues.check_text("PullRequest", title, body)
    head_sha, base_sha = _check_ends(repo, source, head, base)
    if draft and not repo.drafts:
        raise invalid("PullRequest", _NO_DRAFTS)
    pull = Pull(
        **posts.start(repo, author, body),
        number=len(repo.numbered) + 1,
        title=title,
        head_repo=source,
        head=head,
        head_sha=head_sha,
        base=base,
        base_sha=base_sha,
        draft=draft,
    )
    _point(pull, head_sha, base_sha)
    repo.numbered = [*repo.numbered, pull]
    posts.notify(pull, author)
    issues.announce(pull, author, "opened")
    return pull


def _check_ends(repo: Repo, source: Repo, head: str, base: str) -> tuple[str, str]:
    head_sha, base_sha = source.tip(head), repo.tip(base)
    if head_sha is None or base_sha is None:
        raise invalid("PullRequest", field="base" if head_sha else "head", code="invalid")
    if any(
        (pull.head_repo, pull.head, pull.base, pull.state) == (source, head, base, "open")
        for pull in repo.pulls
    ):
        raise invalid("PullRequest", f"A pull request already exists for {source.owner.login}:{head}.")
    shared = repo.git.merge_base(head_sha, base_sha)
    if shared is None:
        raise invalid("PullRequest", f"The {head} branch has no history in common with {base}")
    if shared == head_sha:
        raise invalid("PullRequest", f"No commits between {base} and {head}")
    return head_sha, base_sha


def _point(pull: Pull, head_sha: str, base_sha: str) -> None:
    repo, ref = pull.repo, f"refs/pull/{pull.number}/head"
    repo.git.move(ref, head_sha)
    repo.refs = {**repo.refs, ref: head_sha}
    # A force-push can leave the two with nothing in common, and then there is no diff.
    changed = repo.git.attempt("diff", "--numstat", f"{base_sha}...{head_sha}").stdout
    counts = [line.split(b"\t")[:2] for line in changed.splitlines()]
    pull.size = {
        "commits": int(repo.git.text("rev-list", "--count", f"{base_sha}..{head_sha}")),
        "changed_files": len(counts),
        "additions": sum(int(added) for added, _ in counts if added != b"-"),
        "deletions": sum(int(removed) for _, removed in counts if removed != b"-"),
    }
    pull.heads = [*pull.heads, head_sha]
    pull.head_sha, pull.base_sha, pull.merge_commit_sha = head_sha, base_sha, None
    for thread in pull.threads:
        threads.track(thread)


def follow(pull: Pull, pusher: Account) -> None:
    """One of an open pull request's two branches has moved, or gone."""
    repo, before = pull.repo, pull.head_sha
    head_sha, base_sha = pull.head_repo.tip(pull.head), repo.tip(pull.base)
    if head_sha is None or base_sha is None:
        issues.close(pull, pusher)
    elif head_sha != before:
        _point(pull, head_sha, base_sha)
        issues.announce(pull, pusher, "synchronize", before=before, after=head_sha)
        approvals.dismiss_stale(pull, pusher)
        if repo.git.merge_base(base_sha, head_sha) in (None, head_sha):
            issues.close(pull, pusher)
    elif repo.git.contains(base_sha, pull.head_sha):
        mark_merged(pull, pusher, base_sha)


def mark_merged(pull: Pull, sender: Account, sha: str) -> None:
    pull.merge_commit_sha, pull.merged_by = sha, sender
    issues.close(pull, sender)
    if pull.base == pull.repo.default_branch:
        close_named(pull.repo, sender, "".join(prose.live_text(pull.body)))


def close_named(repo: Repo, sender: Account, text: str) -> None:
    numbers = prose.closed_by(text, repo.full_name)
    for issue in repo.numbered:
        if issue.number in numbers:
            issues.close(issue, sender)


def retarget(pull: Pull, sender: Account, base: str) -> None:
    if base == pull.base:
        return
    if pull.state != "open":
        raise invalid("PullRequest", "Cannot change the base branch of a closed pull request.", field="base")
    ends = _check_ends(pull.repo, pull.head_repo, pull.head, base)
    changes = {"base": {"ref": {"from": pull.base}, "sha": {"from": pull.base_sha}}}
    _point(pull, *ends)
    pull.base = base
    issues.announce(pull, sender, "edited", changes=changes)
    approvals.dismiss_stale(pull, sender, retargeted=True)


def set_draft(pull: Pull, sender: Account, *, draft: bool) -> None:
    if pull.state != "open":
        raise Refused(422, "Pull request is closed")
    if draft and not pull.repo.drafts:
        raise Refused(422, _NO_DRAFTS)
    if pull.draft != draft:
        pull.draft = draft
        issues.announce(pull, sender, "converted_to_draft" if draft else "ready_for_review")


def set_state(issue: Issue, sender: Account, state: str, reason: str | None = None) -> None:
    """Close or reopen an issue or a pull request."""
    if state == "closed":
        issues.close(issue, sender, reason)
        return
    if isinstance(issue, Pull) and issue.state == "closed":
        head_sha = issue.head_repo.tip(issue.head)
        if issue.merged:
            raise _stays_closed("The pull request cannot be reopened.")
        if head_sha is None:
            raise _stays_closed(f"The {issue.head} branch has been deleted.")
        if not issue.repo.git.contains(head_sha, issue.head_sha):
            raise _stays_closed(f"The {issue.head} branch was force-pushed or recreated.")
        _point(issue, *_check_ends(issue.repo, issue.head_repo, issue.head, issue.base))
    issues.reopen(issue, sender)


def _stays_closed(reason: str) -> Refused:
    return invalid("PullRequest", f"state cannot be changed. {reason}", field="state")
