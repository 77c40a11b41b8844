"""What can go wrong with a call to GitHub."""

from gatecrew.pipeline.value import Problem


class GitHubError(Problem):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
        """GitHub's HTTP status, or 0 if it gave no answer."""


class Gone(GitHubError):
    """The thing was deleted or moved away, or the App may no longer reach it."""


class Uncertain(GitHubError):
    """A write may or may not have landed. Look before writing again."""
