"""Users, Apps, installations and repositories."""

from gatecrew.simulator.clock import stamp
from gatecrew.simulator.refusal import Json
from gatecrew.simulator.state import Account, App, Installation, Repo

_USER_LINKS = "followers following gists starred subscriptions organizations repos events received_events"
_REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare contents
    contributors deployments downloads events forks git_commits git_refs git_tags hooks issue_comment
    issue_events issues keys labels languages merges milestones notifications pulls releases stargazers
    statuses subscribers subscription tags teams trees"""
_REPOSITORY_COUNTS = (
    "forks forks_count network_count size stargazers_count subscribers_count watchers watchers_count"
)


def identity(kind: str, number: int) -> Json:
    return {"id": number, "node_id": f"{kind}_{number:x}"}


def _links(url: str, names: str) -> Json:
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def user(account: Account) -> Json:
    url = f"{account.site}/users/{account.login.replace('[', '%5B').replace(']', '%5D')}"
    return {
        "login": account.login,
        **identity("U", account.id),
        "type": account.type,
        "site_admin": False,
        "gravatar_id": "",
        "url": url,
        "html_url": url.replace("/users/", "/", 1),
        "avatar_url": f"{url}/avatar",
        **_links(url, _USER_LINKS),
    }


def profile(account: Account, created_at: float) -> Json:
    return {
        **user(account),
        **dict.fromkeys(("name", "company", "blog", "location", "email", "hireable", "bio")),
        **dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0),
        **dict.fromkeys(("created_at", "updated_at"), stamp(created_at)),
    }


def organization(account: Account) -> Json:
    url = f"{account.site}/orgs/{account.login}"
    return {
        **user(account),
        **_links(url, "hooks issues members public_members"),
        "url": url,
        "description": None,
    }


def association(repo: Repo, account: Account) -> str:
    if account.login in repo.members:
        return "MEMBER"
    return "COLLABORATOR" if repo.roles.get(account.login) and account.type != "Bot" else "NONE"


def app(app: App) -> Json:
    page = f"{app.owner.site}/apps/{app.slug}"
    return {
        **identity("A", app.id),
        "slug": app.slug,
        "name": app.slug,
        "client_id": f"Iv23li{app.id:014}",
        "owner": user(app.owner),
        "description": "",
        "external_url": page,
        "html_url": page,
        "created_at": stamp(app.created_at),
        "updated_at": stamp(app.created_at),
        "permissions": dict(app.permissions),
        "events": list(app.events),
    }


def installation(installation: Installation) -> Json:
    site = installation.account.site
    return {
        "id": installation.id,
        "app_id": installation.app.id,
        "app_slug": installation.app.slug,
        "account": user(installation.account),
        "target_id": installation.account.id,
        "target_type": installation.account.type,
        "repository_selection": "selected",
        "permissions": dict(installation.permissions),
        "events": list(installation.app.events),
        "access_tokens_url": f"{site}/app/installations/{installation.id}/access_tokens",
        "repositories_url": f"{site}/installation/repositories",
        "html_url": f"{site}/settings/installations/{installation.id}",
        "created_at": stamp(installation.created_at),
        "updated_at": stamp(installation.created_at),
        **dict.fromkeys(("single_file_name", "suspended_by", "suspended_at")),
    }


def short_repository(repo: Repo) -> Json:
    return {**identity("R", repo.id), "name": repo.name, "full_name": repo.full_name, "private": repo.private}


def repository(repo: Repo) -> Json:
    open_issues = sum(issue.state == "open" for issue in repo.numbered)
    return {
        **short_repository(repo),
        "owner": user(repo.owner),
        "default_branch": repo.default_branch,
        "visibility": "private" if repo.private else "public",
        "url": repo.url,
        "html_url": repo.html_url,
        "svn_url": repo.html_url,
        "topics": [],
        "has_issues": True,
        **dict.fromkeys(("clone_url", "git_url", "ssh_url"), repo.clone_url),
        **dict.fromkeys(("open_issues", "open_issues_count"), open_issues),
        **dict.fromkeys(("created_at", "updated_at", "pushed_at"), stamp(repo.created_at)),
        **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
        "fork": repo.parent is not None,
        "archived": repo.archived,
        "disabled": False,
        **dict.fromkeys(("has_discussions", "has_downloads", "has_pages", "has_projects", "has_wiki"), False),
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **_links(repo.url, _REPOSITORY_LINKS),
    }
