import pytest

from gatecrew.pipeline.value import Problem
from gatecrew.settings.deploying import DeploySettings
from tests.settings.files import parse


def test_a_mode_alone_means_production():
    assert parse(None).deploy.environments == {}
    assert list(parse(b"deploy: on_merge").deploy.environments) == ["production"]


@pytest.mark.parametrize(
    ("environments", "gated"),
    [
        ("[staging, Production, mirror]", ["Production", "mirror"]),
        ("[products, eu-PROD, live_us, prod2, delivery]", ["eu-PROD", "live_us", "prod2", "delivery"]),
        ("[blue, green]", ["green"]),
        ("preview", []),
        ("{qa: {gate: true}, prod: {gate: false}}", ["qa", "prod"]),
    ],
)
def test_production_always_has_a_gate(environments, gated):
    deploy = parse(f"deploy: {{mode: gatecrew, environments: {environments}}}".encode()).deploy

    assert list(filter(deploy.gated, deploy.environments)) == gated


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("deploy: on-merge", "Did you mean `on_merge`?"),
        ("deploy: {environments: [qa, QA]}", "differ only in case"),
        ("deploy: {environments: [Release]}", "means something else"),
        ("deploy: {environments: [eu/west]}", "1 to 40 letters"),
        ("deploy: {environments: {qa: {health: /health}}}", "starts with https://"),
        ("deploy: {environments: {qa: {version: 'https://a:b@qa.example'}}}", "password"),
        ("gates: {stagin: a}\ndeploy: {environments: [staging]}", "line 1: `gates.stagin`.*`staging`"),
        ("ideas: 11", "10"),
    ],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(Problem, match=words):
        parse(text.encode())


def test_a_repositorys_environments_replace_the_owners_and_keep_their_order():
    owners = b"deploy: {mode: gatecrew, environments: [qa, prod]}\ngates: {qa: a, prod: b, rollback: c}"

    read = parse(b"deploy: {environments: [staging, prod]}\ngates: {staging: d}", owners)

    assert (read.deploy.mode, list(read.deploy.environments)) == ("gatecrew", ["staging", "prod"])
    assert (read.gates["prod"].approvers, read.gates["staging"].approvers) == (("b",), ("d",))


@pytest.mark.parametrize("name", ["DEPLOY_DASHBOARD_URL", "GATECREW_DEPLOY_DASHBOARD_URL"])
def test_a_dashboard_needs_an_address_and_a_secret(monkeypatch, name):
    monkeypatch.setenv(name, "dashboard.example")
    with pytest.raises(Problem, match=r"\nGATECREW_DEPLOY_DASHBOARD_URL: .*https://"):
        DeploySettings.load()
    monkeypatch.setenv(name, "https://dashboard.example/deploy")
    with pytest.raises(Problem, match="needs GATECREW_DEPLOY_SECRET"):
        DeploySettings.load()

    monkeypatch.setenv("GATECREW_DEPLOY_SECRET", "secret")
    monkeypatch.setenv("GATECREW_HEALTH_URLS", "https://a.example, https://b.example/health\r\n")
    read = DeploySettings.load()
    assert read.dashboard_url == "https://dashboard.example/deploy"
    assert read.health_urls == ("https://a.example", "https://b.example/health")


def test_another_programs_dashboard_is_not_taken_for_ours(monkeypatch):
    monkeypatch.setenv("DASHBOARD_URL", "https://dashboard.example")

    assert DeploySettings.load().dashboard_url == ""
