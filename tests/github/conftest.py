import pytest

from gatecrew.simulator import Simulator
from tests.github.connect import client, named
from tests.simulator import contract


@pytest.fixture
def github(tmp_path):
    with Simulator(tmp_path) as github:
        yield github
    contract.check(github.requests, mistakes_allowed=True)


@pytest.fixture
def repo(github):
    return github.create_repository("shop/cart", {"cart.py": "TOTAL = 1\n"}, default_branch="release/2.x")


@pytest.fixture
def maintainer(repo):
    return repo.person("maintainer", "maintain")


@pytest.fixture
def issue(maintainer):
    return maintainer.open_issue("Round totals")


@pytest.fixture
async def app(github, tmp_path):
    async with client(github.api_url, github.app_id, github.private_key, tmp_path) as app:
        yield app


@pytest.fixture
def api(app, repo):
    return app.repository(named(repo))
