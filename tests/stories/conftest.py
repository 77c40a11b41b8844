from contextlib import ExitStack, contextmanager

import pytest

from gatecrew.simulator.github import Simulator
from gatecrew.simulator.model import ScriptedModel
from tests.service.site import Site
from tests.simulator import contract
from tests.stories.server import SPEED, Server
from tests.stories.story import Crew, Story


@contextmanager
def _running(folder, site, **settings):
    deploying = {"deploy_dashboard_url": f"{site.url}/deploy", "deploy_secret": site.secret}
    settings = {**deploying, "health_urls": site.url, "deploy_poll_seconds": 0.3, **settings}
    with ExitStack() as stack:
        github = stack.enter_context(Simulator(folder / "github", speed=SPEED))
        model = stack.enter_context(ScriptedModel(Crew()))
        yield github, model, stack.enter_context(Server(folder, github, model, **settings))


@contextmanager
def _told(github, model, server):
    """Whatever the story, the App keeps to GitHub's description, logs no crash and shows no token."""
    story, requests, logged = Story(github, model, server), len(github.requests), server.logs
    yield story
    if story.repo and story.repo.installation:
        github.uninstall(story.repo.owner.login)
    log = "".join(now[len(before) :] for before, now in zip(logged, server.logs, strict=True))
    print(log)
    assert "Traceback" not in log
    assert not github.requests.unknown
    contract.check(github.requests[requests:])
    told = log + "".join(str(turn.request) for turn in story.crew.turns)
    assert not [secret for secret in (*github.tokens, github.webhook_secret) if secret in told]


@pytest.fixture(scope="session")
def site():
    """What is deployed to. Each story finds it empty."""
    with Site() as running:
        yield running


@pytest.fixture(scope="session")
def new_database(request):
    """Gives the settings for an empty database, of the kind that `--database` names."""
    if request.config.option.database == "sqlite":
        return dict
    postgres = request.getfixturevalue("postgres")
    return lambda: {"database_url": postgres.new_database()}


@pytest.fixture(scope="session")
def shared_server(request, tmp_path_factory, site, new_database):
    settings = {**new_database(), "workers": request.config.option.workers}
    with _running(tmp_path_factory.mktemp("server"), site, **settings) as parts:
        yield parts


@pytest.fixture
def story(shared_server, site):
    site.empty()
    with _told(*shared_server) as told:
        yield told


@pytest.fixture
def own_story(tmp_path, site, new_database):
    """Starts a server for this story alone, to be killed or to have other settings."""
    site.empty()
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(
            _told(*stack.enter_context(_running(tmp_path, site, **{**new_database(), **settings})))
        )
