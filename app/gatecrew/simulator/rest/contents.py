"""Files and folders, to read."""

import base64
from urllib.parse import quote

from gatecrew.simulator.exchange import Reply
from gatecrew.simulator.git import Entry
from gatecrew.simulator.refusal import Json, not_found
from gatecrew.simulator.routes import REPO, Call, found, route
from gatecrew.simulator.state import Repo

_INLINE_BYTES = 1024 * 1024
_TYPES = {"040000": "dir", "120000": "symlink", "160000": "submodule"}


def _shape(repo: Repo, commit: str, entry: Entry) -> Json:
    links = {
        "self": f"{repo.url}/contents/{quote(entry.path)}?ref={commit}",
        "git": f"{repo.url}/git/blobs/{entry.sha}",
        "html": f"{repo.html_url}/blob/{commit}/{quote(entry.path)}",
    }
    return {
        "type": _TYPES.get(entry.mode, "file"),
        "name": entry.path.rpartition("/")[2],
        "path": entry.path,
        "sha": entry.sha,
        "size": entry.size,
        "url": links["self"],
        "git_url": links["git"],
        "html_url": links["html"],
        "download_url": None,
        "_links": links,
    }


@route("GET", REPO + "/contents/{path}", "contents=read")
def get_content(call: Call) -> Reply | Json:
    repo, path = call.repo, call.params["path"].strip("/")
    if not repo.refs:
        raise not_found("This repository is empty.")
    if ".." in path.split("/"):
        raise not_found()
    commit = repo.sha(call.query.get("ref", repo.default_branch))
    entry = found(repo.git.entries(commit, path)) if path else None
    if entry is None or entry.mode == "040000":
        inside = repo.git.entries(commit, f"{path}/" if path else ".")
        return Reply(200, [_shape(repo, commit, each) for each in inside[:1000]])
    shape = _shape(repo, commit, entry)
    if shape["type"] == "submodule":
        return shape | {"submodule_git_url": repo.clone_url}
    content = repo.git.blob(entry.sha)
    if ".raw" in call.exchange.headers.get("accept", ""):
        return Reply(200, content, {"Content-Type": "application/vnd.github.raw+json"})
    if shape["type"] == "symlink":
        return shape | {"target": content.decode(errors="replace")}
    if entry.size > _INLINE_BYTES:
        return shape | {"encoding": "none", "content": ""}
    return shape | {"encoding": "base64", "content": base64.encodebytes(content).decode()}
