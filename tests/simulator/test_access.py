import time
from datetime import datetime

import pytest

from gatecrew.simulator import Refused, Simulator


def mint(app, repo, **scope):
    return app.post(f"/app/installations/{repo.installation.id}/access_tokens", json=scope)


def test_the_app_finds_itself_and_its_installations(github, repo, app, connect):
    assert app.get("/app").json()["permissions"]["checks"] == "write"
    [installation] = app.get("/app/installations").json()
    assert app.get(f"/app/installations/{installation['id']}").json() == installation
    assert app.get("/repos/acme/shop/installation").json() == installation
    assert connect(None).get("/users/gatecrew%5Bbot%5D").json()["type"] == "Bot"


def test_a_bad_jwt_is_refused(github, repo, connect):
    now = int(time.time())
    bad = [
        github.jwt(exp=now + 700),
        github.jwt(exp=now - 1),
        github.jwt(iat=now + 30),
        github.jwt(iss="7"),
        github.jwt()[:-8] + "AAAAAAAA",
        github.token(repo),
        None,
    ]
    assert [connect(each).get("/app").status_code for each in bad] == [401] * len(bad)
    assert connect(github.jwt()).get("/repos/acme/shop").status_code == 401


def test_a_token_lasts_an_hour_while_jwts_keep_real_time(github, repo, app, connect):
    token = mint(app, repo).json()["token"]
    assert token.startswith(f"ghs_{github.app_id}_") and len(token) > 400

    github.clock.advance(3500)
    assert connect(token).get("/repos/acme/shop").status_code == 200
    github.clock.advance(100)
    assert connect(token).get("/repos/acme/shop").json()["message"] == "Bad credentials"

    expires = datetime.fromisoformat(mint(app, repo).json()["expires_at"]).timestamp()
    assert expires == pytest.approx(time.time() + 2 * 3600, abs=600)


def test_a_token_reaches_only_what_it_was_minted_for(github, repo, app, connect):
    github.create_repository("acme/vault", files={"a": ""}, private=True)
    github.create_repository("acme/blog", files={"a": ""})
    narrow = connect(mint(app, repo, repository_ids=[repo.id]).json()["token"])

    assert narrow.get("/repos/acme/vault").status_code == 404
    assert narrow.get("/repos/acme/blog").status_code == 200
    assert narrow.post("/repos/acme/blog/issues", json={"title": "Hello"}).status_code == 403
    assert narrow.get("/installation/repositories").json()["total_count"] == 1
    assert connect(mint(app, repo).json()["token"]).get("/repos/acme/vault").status_code == 200
    assert connect(None).get("/repos/acme/vault").status_code == 404


def test_a_token_never_exceeds_the_grant(github, repo, app):
    elsewhere = github.create_repository("rival/shop")

    assert mint(app, repo, repository_ids=[elsewhere.id]).status_code == 422
    assert mint(app, repo, permissions={"workflows": "write"}).status_code == 422
    github.grant(repo, {"issues": "read"})
    assert mint(app, repo, permissions={"issues": "write"}).status_code == 422
    assert mint(app, repo).json()["permissions"] == {"metadata": "read", "issues": "read"}


def test_a_missing_permission_is_named(github, repo, issue, pull, connect):
    api = connect(github.token(repo, {"issues": "write"}), "/repos/acme/shop")

    assert api.post(f"issues/{issue.number}/comments", json={"body": "Hi"}).status_code == 201
    refused = api.post(f"issues/{pull.number}/comments", json={"body": "Hi"})

    assert refused.status_code == 403
    assert refused.headers["X-Accepted-GitHub-Permissions"] == "pull_requests=write"
    assert api.get("branches").headers["X-Accepted-GitHub-Permissions"] == "contents=read"
    assert pull.comments == []


def test_uninstalling_ends_access_and_events(github, repo, maintainer, app, api):
    installation = repo.installation.id
    github.uninstall(repo)
    maintainer.open_issue("Unheard")
    assert api.post("issues", json={"title": "Hello"}).status_code == 403

    github.uninstall("acme")

    assert api.get("labels").status_code == 401
    assert app.post(f"/app/installations/{installation}/access_tokens").status_code == 404
    assert [each.action for each in github.deliveries] == ["created", "removed", "deleted"]


def test_roles_show_as_github_shows_them(github, repo, api, connect):
    vault = github.create_repository("acme/vault", private=True)
    for role in ("admin", "maintain", "write", "triage", "read", None):
        repo.person(role or "stranger", role)

    def shown(client, login):
        return client.get(f"collaborators/{login}/permission").json().get("permission")

    logins = ("admin", "maintain", "write", "triage", "read", "stranger", "nobody")
    assert [shown(api, each) for each in logins] == ["admin", "write", "write", "read", "read", "read", None]
    assert shown(connect(github.token(vault), "/repos/acme/vault"), "stranger") == "none"


def test_people_are_held_to_their_roles(repo, issue):
    reader, triager = repo.person("reader", "read"), repo.person("triager", "triage")

    triager.label(issue, "gatecrew")
    with pytest.raises(Refused, match="needs the write role"):
        triager.push("main", {"a": ""})
    with pytest.raises(Refused, match="needs the triage role"):
        reader.unlabel(issue, "gatecrew")
    reader.edit_comment(reader.comment(issue, "One"), "Two")

    assert (issue.labels, issue.comments[0].body) == (["gatecrew"], "Two")


def test_an_old_name_redirects_until_it_is_reused(github, repo, api, connect):
    repo.rename("store")

    moved = api.get("labels?per_page=5")
    assert (moved.status_code, moved.headers["Location"]) == (
        301,
        f"{github.api_url}/repositories/{repo.id}/labels?per_page=5",
    )
    assert api.post("issues", json={"title": "Hello"}, follow_redirects=True).status_code == 201
    assert connect(None).get(f"/repositories/{repo.id}").json()["full_name"] == "acme/store"
    assert github.deliveries.of("repository.renamed")

    successor = github.create_repository("acme/shop")
    assert connect(None).get("/repos/acme/shop").json()["id"] == successor.id


def test_only_subscribed_events_are_delivered(tmp_path):
    with Simulator(tmp_path, permissions={"issues": "write"}, events=["issue_comment"]) as github:
        repo = github.create_repository("acme/shop", files={"a": ""})
        maintainer = repo.person("maintainer")
        maintainer.comment(maintainer.open_issue("Hello"), "Hi")
        repo.report_check("main", "build", "success")

    assert [each.event for each in github.deliveries] == ["installation", "issue_comment"]
