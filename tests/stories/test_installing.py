"""What installing the App does."""

import pytest

from tests.stories.server import eventually

LABELS = ["gatecrew", "gatecrew:plan", "gatecrew/working", "gatecrew/needs-you", "gatecrew/ready"]


def labels(repo):
    return [label.name for label in repo.labels]


def test_each_repository_gets_the_labels_that_it_lacks(story):
    trap = story.github.fail("POST", "/repositories/*/labels", landed=True, containing="approve the plan")
    first = story.create()
    eventually(lambda: labels(first) == LABELS)
    assert trap.sprung

    second = story.github.create_repository(f"{first.owner.login}/later", {"a": "a"}, installed=False)
    second.person("maintainer").open_issue("Old", labels=["GateCrew:Plan"])
    story.github.install(second)

    eventually(lambda: len(second.labels) == len(LABELS))
    assert (second.labels[0].name, second.labels[0].color) == ("GateCrew:Plan", "ededed")
    assert all(label.description for label in second.labels[1:])


@pytest.mark.slow
def test_a_large_installation_waits_its_turn_and_a_strangers_gets_nothing(own_story):
    story = own_story(accounts="acme", write_interval=0.02)
    github = story.github
    strangers = github.create_repository("stranger/shop", {"a": "a"})
    with github.deliveries.hold("installation", "installation_repositories") as held:
        repos = [github.create_repository(f"acme/shop-{number}") for number in range(14)]
    # As when all of them are chosen at once.
    held[0].payload["repositories"] += [each.payload["repositories_added"][0] for each in held[1:]]
    held[0].deliver()

    eventually(lambda: all(labels(repo) == LABELS for repo in repos[:10]))
    assert not repos[-1].labels
    story.server.kill()
    story.server.start()
    added = github.create_repository("acme/added", {"a": "a"})
    eventually(lambda: all(labels(repo) == LABELS for repo in [*repos, added]))

    written = [each.path.split("/")[2] for each in github.requests.writes if each.path.endswith("/labels")]
    late = [int(id) for id in written if int(id) in [repo.id for repo in repos[10:]]]
    assert late == [repo.id for repo in repos[10:] for _ in LABELS]
    assert not strangers.labels
