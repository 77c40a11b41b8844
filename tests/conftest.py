import pytest

from tests.postgres import Postgres


def pytest_addoption(parser):
    parser.addoption("--database", choices=["sqlite", "postgresql"], default="sqlite", help="for the stories")
    parser.addoption(
        "--workers", type=int, default=0, help="on PostgreSQL, leave the stages to so many workers"
    )


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running
