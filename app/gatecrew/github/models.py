"""The few fields of GitHub's replies that we read. All others are ignored."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field

Permission = Literal["admin", "write", "read", "none"]
Text = Annotated[str, BeforeValidator(lambda text: text or "")]
# A deleted account leaves no user.
Author = Annotated[str, Field(validation_alias=AliasPath("user", "login"))]


def _names(labels: list[Any]) -> list[Any]:
    return [label.get("name") if isinstance(label, dict) else label for label in labels]


LabelNames = Annotated[tuple[str, ...], BeforeValidator(_names)]


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True)


class Identity(Reply):
    """The App as an author. `id` is its bot user's, not the App's."""

    slug: str
    login: str
    id: int
    email: str


class RepositoryInfo(Reply):
    full_name: str
    default_branch: str
    private: bool
    clone_url: str
    html_url: str


class Issue(Reply):
    number: int
    state: str
    title: str
    labels: LabelNames = ()
    author: Author = ""


class Comment(Reply):
    id: int
    number: Annotated[int, BeforeValidator(lambda url: str(url).rpartition("/")[2])] = Field(
        validation_alias="issue_url"
    )
    """Of the issue or pull request that it belongs to."""
    body: Text = ""
    author: Author = ""
    created_at: datetime
    updated_at: datetime
    html_url: str


class Pull(Reply):
    number: int
    node_id: str
    state: str
    # Lists of pull requests have no `merged`.
    merged: Annotated[bool, BeforeValidator(bool)] = Field(default=False, validation_alias="merged_at")
    draft: bool = False
    title: str
    body: Text = ""
    head_ref: str = Field(validation_alias=AliasPath("head", "ref"))
    head_sha: str = Field(validation_alias=AliasPath("head", "sha"))
    head_repository: int = Field(default=0, validation_alias=AliasPath("head", "repo", "id"))
    base_ref: str = Field(validation_alias=AliasPath("base", "ref"))
    labels: LabelNames = ()
    html_url: str
    author: Author = ""


class CheckRun(Reply):
    id: int
    name: str
    app_id: int = Field(default=0, validation_alias=AliasPath("app", "id"))
    external_id: Text = ""
    status: str
    conclusion: str | None = None
    title: Text = Field(default="", validation_alias=AliasPath("output", "title"))
    summary: Text = Field(default="", validation_alias=AliasPath("output", "summary"))
    annotations_count: int = Field(default=0, validation_alias=AliasPath("output", "annotations_count"))


class Delivery(Reply):
    """One attempt. A redelivery is another, with the same GUID."""

    id: int
    guid: str
    delivered_at: datetime
    status: str
    status_code: int
    event: str
    action: Text = ""
