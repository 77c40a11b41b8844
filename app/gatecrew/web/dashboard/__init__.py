"""The dashboard."""

from starlette.routing import BaseRoute

from gatecrew.github.place import Places
from gatecrew.store.store import Store


def routes(store: Store, places: Places) -> list[BaseRoute]:
    return []
