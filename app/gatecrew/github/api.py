"""What the App reads and writes in one repository."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from gatecrew.github.errors import GitHubError, Gone
from gatecrew.github.models import CheckRun, Comment, Issue, Permission, Pull, RepositoryInfo
from gatecrew.github.replies import complaint
from gatecrew.github.session import Session, parsed, segment
from gatecrew.github.tokens import Tokens
from gatecrew.github.transport import Call
from gatecrew.pipeline.evidence import Mark
from gatecrew.pipeline.intents import Source
from gatecrew.render.text import fit
from gatecrew.settings.github import GitHubSettings

SUMMARY_BYTES = 65_535
_ANNOTATIONS_A_CALL = 50
_NO_DRAFTS = "draft pull requests are not supported"
_GRANTS: dict[str, Permission] = {"admin": "admin", "write": "write", "read": "read"}


class RepositoryApi:
    def __init__(self, repository: int, session: Session, tokens: Tokens, settings: GitHubSettings) -> None:
        self._id = repository
        # GitHub redirects old names here. Unlike a name, this never comes to mean another repository.
        self._root = f"/repositories/{repository}"
        self._session = session
        self._tokens = tokens
        self._settings = settings

    async def info(self) -> RepositoryInfo:
        return await self._session.fetch(RepositoryInfo, self._get(""))

    async def token(self) -> str:
        """A new token for git, which cannot ask for another if it is refused."""
        return await self._tokens.fresh()

    async def permission(self, login: str) -> Permission:
        response = await self._session.send(self._get(f"/collaborators/{segment(login)}/permission", (404,)))
        return _GRANTS.get(parsed(str, response, "permission"), "none") if response.is_success else "none"

    async def issue(self, number: int) -> Issue:
        return await self._session.fetch(Issue, self._get(f"/issues/{number}"))

    async def comments(self, number: int) -> tuple[Comment, ...]:
        return await self._session.pages(Comment, f"{self._root}/issues/{number}/comments")

    async def comment(self, id: int) -> Comment:
        return await self._session.fetch(Comment, self._get(f"/issues/comments/{id}"))

    async def create_comment(self, number: int, body: str) -> Comment:
        return await self._session.fetch(
            Comment, self._write("POST", f"/issues/{number}/comments", {"body": body})
        )

    async def update_comment(self, id: int, body: str) -> Comment:
        return await self._session.fetch(
            Comment, self._write("PATCH", f"/issues/comments/{id}", {"body": body})
        )

    async def react(self, source: Source, content: str) -> bool:
        """False for a review, which takes no reaction through the REST API."""
        if source.kind == "review":
            return False
        path = f"/{'issues' if source.kind == 'comment' else 'pulls'}/comments/{source.id}/reactions"
        await self._session.send(self._write("POST", path, {"content": content}, urgent=True))
        return True

    async def add_labels(self, number: int, names: Iterable[str]) -> None:
        if labels := list(names):
            await self._session.send(self._write("POST", f"/issues/{number}/labels", {"labels": labels}))

    async def remove_label(self, number: int, name: str) -> None:
        await self._session.send(
            self._write("DELETE", f"/issues/{number}/labels/{segment(name)}", tolerated=(404,))
        )

    async def pull(self, number: int) -> Pull:
        return await self._session.fetch(Pull, self._get(f"/pulls/{number}"))

    async def pulls_for_branch(self, branch: str) -> tuple[Pull, ...]:
        """In any state, newest first. A fork's branch of the same name does not count."""
        owner = (await self.info()).full_name.partition("/")[0]
        pulls = await self._session.pages(Pull, f"{self._root}/pulls", state="all", head=f"{owner}:{branch}")
        return tuple(pull for pull in pulls if (pull.head_repository, pull.head_ref) == (self._id, branch))

    async def open_pulls_at(self, sha: str) -> tuple[Pull, ...]:
        # A commit's own list of pull requests can leave out those from forks, which share its checks too.
        pulls = await self._session.pages(Pull, f"{self._root}/pulls", state="open")
        return tuple(pull for pull in pulls if pull.head_sha == sha)

    async def create_pull(self, head: str, base: str, title: str, body: str) -> Pull:
        """A draft, where the repository's plan has drafts."""
        fields = {"head": head, "base": base, "title": title, "body": body}
        try:
            return await self._session.fetch(Pull, self._write("POST", "/pulls", {**fields, "draft": True}))
        except GitHubError as error:
            if error.status != 422 or _NO_DRAFTS not in str(error).lower():
                raise
        return await self._session.fetch(Pull, self._write("POST", "/pulls", fields))

    async def update_pull(self, number: int, *, title: str | None = None, body: str | None = None) -> Pull:
        fields = {name: text for name, text in (("title", title), ("body", body)) if text is not None}
        return await self._session.fetch(Pull, self._write("PATCH", f"/pulls/{number}", fields))

    async def mark_ready(self, pull: Pull) -> None:
        await self._mutate("markPullRequestReadyForReview", pull)

    async def check_runs(self, sha: str, *, ours: bool = True) -> tuple[CheckRun, ...]:
        """All of this App's, or of all other Apps', superseded ones too, oldest first."""
        path, app = f"{self._root}/commits/{segment(sha)}/check-runs", self._settings.app_id
        query = {"app_id": app} if ours else {}
        runs = await self._session.pages(CheckRun, path, "check_runs", filter="all", **query)
        return tuple(sorted((run for run in runs if (run.app_id == app) == ours), key=lambda run: run.id))

    async def create_check(
        self,
        sha: str,
        name: str,
        external_id: str,
        conclusion: str | None,
        title: str,
        summary: str,
        annotations: Sequence[Mark] = (),
        urgent: bool = False,
    ) -> CheckRun:
        """With no conclusion it is in progress."""
        fields = {"head_sha": sha, "name": name, "external_id": external_id}
        call = self._write("POST", "/check-runs", fields, urgent=urgent)
        return await self._check(call, conclusion, title, summary, annotations)

    async def update_check(
        self,
        id: int,
        conclusion: str | None,
        title: str,
        summary: str,
        annotations: Sequence[Mark] = (),
        urgent: bool = False,
        external_id: str = "",
    ) -> CheckRun:
        """Annotations are added to those that it has, so pass only the ones past its `annotations_count`.

        GitHub does not put a completed run back in progress. Create a new one for that.
        """
        fields = {"external_id": external_id} if external_id else {}
        call = self._write("PATCH", f"/check-runs/{id}", fields, urgent=urgent)
        return await self._check(call, conclusion, title, summary, annotations)

    async def _check(
        self, call: Call, conclusion: str | None, title: str, summary: str, marks: Sequence[Mark]
    ) -> CheckRun:
        first, rest = marks[:_ANNOTATIONS_A_CALL], marks[_ANNOTATIONS_A_CALL:]
        state = {"status": "completed", "conclusion": conclusion} if conclusion else {"status": "in_progress"}
        output = {
            "title": _cut(title, 255),
            "summary": fit(summary, SUMMARY_BYTES),
            "annotations": [_annotation(mark) for mark in first],
        }
        run = await self._session.fetch(
            CheckRun, replace(call, body={**(call.body or {}), **state, "output": output})
        )
        return await self.update_check(run.id, conclusion, title, summary, rest) if rest else run

    async def _mutate(self, mutation: str, pull: Pull) -> None:
        field = f"{mutation}(input: {{pullRequestId: $id}}) {{ pullRequest {{ isDraft }} }}"
        query = f"mutation($id: ID!) {{ {field} }}"
        body = {"query": query, "variables": {"id": pull.node_id}}
        response = await self._session.send(Call("POST", self._settings.graphql_url, body, writes=True))
        if parsed(dict[str, Any], response, written=True).get("errors"):
            words = complaint(response)
            advice = (
                " The App needs write access to pull requests and contents." if "FORBIDDEN" in words else ""
            )
            kind = Gone if "NOT_FOUND" in words else GitHubError
            raise kind(f"GitHub refused {mutation} on #{pull.number}: {words}.{advice}", response.status_code)

    def _get(self, path: str, tolerated: Collection[int] = ()) -> Call:
        return Call("GET", self._root + path, tolerated=tolerated)

    def _write(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        urgent: bool = False,
        tolerated: Collection[int] = (),
    ) -> Call:
        return Call(method, self._root + path, body, writes=True, urgent=urgent, tolerated=tolerated)


def _annotation(mark: Mark) -> dict[str, str | int]:
    line = max(mark.line, 1)
    return {
        "path": mark.path,
        "start_line": line,
        "end_line": line,
        "annotation_level": mark.level,
        "title": _cut(mark.title, 255),
        "message": _cut(mark.message or mark.title, 64_000),
    }


def _cut(text: str, limit_bytes: int) -> str:
    data = text.encode(errors="replace")
    return (
        data.decode() if len(data) <= limit_bytes else data[: limit_bytes - 3].decode(errors="ignore") + "…"
    )
