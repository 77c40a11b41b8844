import pytest

from tests.postgres import Postgres

DATABASES = ["sqlite", "postgresql"]


def pytest_addoption(parser):
    parser.addoption("--database", choices=DATABASES, help="run every story on this one")
    parser.addoption(
        "--workers", type=int, default=0, help="on PostgreSQL, leave the stages to so many workers"
    )


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker("both_databases")
    if marked and "kind_of_database" in metafunc.fixturenames and not metafunc.config.option.database:
        metafunc.parametrize("kind_of_database", DATABASES)


@pytest.fixture
def kind_of_database(request):
    return request.config.option.database or "sqlite"


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running
