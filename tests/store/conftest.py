from contextlib import ExitStack, closing
from itertools import count

import pytest

from gatecrew.settings.storage import StorageSettings
from gatecrew.store.database import Database, servers_location


@pytest.fixture
def new_database(request, kind_of_database, tmp_path):
    names = count()

    def opened():
        shared = kind_of_database == "postgresql"
        url = request.getfixturevalue("postgres").new_database() if shared else None
        settings = StorageSettings(data_dir=tmp_path / str(next(names)), database_url=url)
        return stack.enter_context(closing(Database(servers_location(settings))))

    with ExitStack() as stack:
        yield opened


@pytest.fixture
def database(new_database):
    return new_database()
