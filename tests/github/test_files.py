"""Logs, pictures and the owner's files."""

import pytest

from gatecrew.github.calls.checks import LOG_BYTES
from gatecrew.github.calls.pictures import PICTURE_BYTES, attachment
from gatecrew.github.errors import GitHubError
from tests.github.connect import named

PNG, JPEG, GIF, WEBP = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0", b"GIF89a", b"RIFF\n\0\0\0WEBP"
NAME = "0f8fad5b-d9cb-469f-a165-70867728950e"
PUBLIC, SERVER = "https://api.github.com", "https://git.example.com/api/v3"


async def test_a_log_is_read_to_its_end_without_the_token(api, github, repo):
    branch = repo.default_branch
    short = repo.report_check(branch, "lint", "failure", log="café.py:1: unused")
    long = repo.report_check(branch, "test", "failure", log="é passed\n" * 20_000 + "1 failed")
    other = repo.report_check(branch, "build", "failure", "jenkins", text="No space left")

    first = await api.job_log(short.id)
    assert first[0].isdigit() and first.endswith("Z café.py:1: unused\n")
    tail = await api.job_log(long.id)
    assert LOG_BYTES - 50 < len(tail.encode()) <= LOG_BYTES
    assert {line.split(" ", 1)[1] for line in tail.splitlines()} == {"é passed", "1 failed"}
    assert await api.job_log(other.id) == ""
    runs = await api.check_runs(repo.sha(branch), ours=False)
    assert [(run.app_slug, run.text) for run in runs[1:]] == [
        ("github-actions", ""),
        ("jenkins", "No space left"),
    ]

    github.before("GET", "/storage/*", lambda _: github.clock.advance(61))
    with pytest.raises(GitHubError, match=r"could not be read \(403\)"):
        await api.job_log(short.id)
    github.clock.advance(91 * 86_400)
    assert await api.job_log(short.id) == ""


async def test_only_pictures_attached_there_are_fetched(app, github):
    repo, vault = (github.create_repository(f"shop/{name}", private=True) for name in ("till", "vault"))
    reader, api = repo.person("reader", "read"), app.repository(named(repo))
    png, jpeg, gif, webp, unposted = map(reader.attach, (PNG, JPEG, GIF, WEBP, PNG))
    bad = [reader.attach(b"<svg/>"), reader.attach(PNG.ljust(PICTURE_BYTES + 1)), f"{github.api_url}/app"]
    bad.append(vault.person("admin", "admin").attach(PNG))
    body = "".join(f"![]({url})" for url in [*bad, png, jpeg]) + f'\n\n<img width="9" src="{gif}">'
    issue = reader.open_issue("Wrong total", body)
    reader.comment(issue, f"![later]({webp})")

    pictures = await api.pictures(1, [*bad, unposted, png, png, jpeg, gif, webp])

    assert pictures == [("image/png", PNG), ("image/jpeg", JPEG), ("image/gif", GIF), ("image/webp", WEBP)]
    assert not github.requests.matching("GET", "/app")
    assert not any("authorization" in each.headers for each in github.requests if each.route == "storage")

    github.fail("GET", "/storage/*", 302, headers={"Location": f"{github.api_url}/app"})
    assert await api.pictures(1, [png]) == []
    assert not github.requests.matching("GET", "/app")
    many = [reader.attach(PNG + bytes([number])) for number in range(9)]
    reader.comment(issue, "".join(f"![]({url})" for url in many))
    assert [data[-1] for _, data in await api.pictures(1, many)] == list(range(8))


@pytest.mark.parametrize(
    ("api_url", "address", "ours"),
    [
        (PUBLIC, f"https://github.com/user-attachments/assets/{NAME}", True),
        (PUBLIC, f"https://github.com/shop/cart/assets/12/{NAME}", True),
        (PUBLIC, f"https://user-images.githubusercontent.com/12/34-{NAME}.png", True),
        (PUBLIC, f"https://private-user-images.githubusercontent.com/12/34-{NAME}.png?jwt=a.b.c", True),
        (SERVER, f"https://media.git.example.com/user/3/files/{NAME}", True),
        (SERVER, f"https://git.example.com/storage/user/3/files/{NAME}", True),
        (SERVER, f"https://github.com/user-attachments/assets/{NAME}", False),
        (PUBLIC, f"http://github.com/user-attachments/assets/{NAME}", False),
        (PUBLIC, f"https://github.com:8443/user-attachments/assets/{NAME}", False),
        (PUBLIC, f"https://github.com@example.com/user-attachments/assets/{NAME}", False),
        (PUBLIC, f"https://github.com.example.com/user-attachments/assets/{NAME}", False),
        (PUBLIC, f"https://raw.githubusercontent.com/12/34-{NAME}.png", False),
        (PUBLIC, "https://[oops", False),
        (PUBLIC, "https://xn--/", False),
    ],
)
def test_which_addresses_are_githubs_attachments(api_url, address, ours):
    assert attachment(address, api_url) == (NAME if ours else "")


async def test_the_owners_file_is_absent_only_when_it_really_is(app, github, repo):
    async def read(afresh=False):
        if afresh:
            app.forget_owner_files(repo.installation.id)
        return await app.owner_file(named(repo), ".github/gatecrew.yml")

    assert await read() is None
    asked = len(github.requests)
    assert (await read(), len(github.requests)) == (None, asked)
    shared = github.create_repository("shop/.github", {"README.md": ""}, private=True, default_branch="trunk")
    assert await read(afresh=True) is None

    admin = shared.person("admin", "admin")
    admin.push("trunk", {".github/gatecrew.yml": b"\xef\xbb\xbfa: 1\r\n"})
    assert [await read(afresh=True), await read()] == [b"\xef\xbb\xbfa: 1\r\n"] * 2
    assert github.requests[-1].status == 304
    admin.push("trunk", {".github/gatecrew.yml": ""})
    assert await read() == b""

    github.fail("GET", "gatecrew.yml", times=5)
    with pytest.raises(GitHubError, match="502"):
        await read()
    with pytest.raises(GitHubError, match="must be a plain file"):
        await app.owner_file(named(repo), ".github")
    github.grant(repo, {"issues": "write"})
    with pytest.raises(GitHubError, match="contents=read"):
        await read()
    github.uninstall(shared)
    assert await read() is None
