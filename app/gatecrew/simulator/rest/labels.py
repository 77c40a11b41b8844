"""A repository's labels, and those on an issue or a pull request."""

from functools import partial

from pydantic import BaseModel, RootModel

from gatecrew.simulator.exchange import Reply
from gatecrew.simulator.refusal import Json
from gatecrew.simulator.routes import READ_EITHER, REPO, WRITE_EITHER, Call, found, route
from gatecrew.simulator.rules import issues
from gatecrew.simulator.shapes.issues import label, labels

_ON_ISSUE = REPO + "/issues/{issue_number}/labels"


class New(BaseModel):
    name: str
    color: str = "ededed"
    description: str | None = None


class Names(BaseModel):
    labels: list[str]


def _names(call: Call) -> list[str]:
    given = call.body(RootModel[Names | list[str]]).root
    return given.labels if isinstance(given, Names) else given


@route("GET", REPO + "/labels", READ_EITHER)
def list_labels(call: Call) -> Reply:
    return call.page(call.repo.labels, partial(label, call.repo))


@route("POST", REPO + "/labels", WRITE_EITHER)
def create_label(call: Call) -> Reply:
    new = call.body(New)
    return Reply(201, label(call.repo, issues.create_label(call.repo, new.name, new.color, new.description)))


@route("GET", REPO + "/labels/{name}", READ_EITHER)
def get_label(call: Call) -> Json:
    return label(call.repo, found(filter(None, [call.repo.label(call.params["name"])])))


@route("DELETE", REPO + "/labels/{name}", WRITE_EITHER)
def delete_label(call: Call) -> Reply:
    repo, gone = call.repo, found(filter(None, [call.repo.label(call.params["name"])]))
    for issue in repo.numbered:
        if gone.name in issue.labels:
            issues.remove_label(issue, call.bot, gone.name)
    repo.labels = [each for each in repo.labels if each is not gone]
    return Reply(204)


@route("GET", _ON_ISSUE, READ_EITHER)
def list_on_issue(call: Call) -> Reply:
    return call.page(labels(call.issue()), dict)


@route("POST", _ON_ISSUE, WRITE_EITHER)
def add_to_issue(call: Call) -> Reply:
    issues.add_labels(issue := call.issue(), call.bot, _names(call))
    return Reply(200, labels(issue))


@route("PUT", _ON_ISSUE, WRITE_EITHER)
def set_on_issue(call: Call) -> Reply:
    issues.set_labels(issue := call.issue(), call.bot, _names(call))
    return Reply(200, labels(issue))


@route("DELETE", _ON_ISSUE + "/{name}", WRITE_EITHER)
def remove_from_issue(call: Call) -> Reply:
    issues.remove_label(issue := call.issue(), call.bot, call.params["name"])
    return Reply(200, labels(issue))
