"""The dashboard."""

from starlette.routing import BaseRoute

from gatecrew.github.client import GitHubApp
from gatecrew.store.store import Store


def routes(store: Store, app: GitHubApp) -> list[BaseRoute]:
    return []
