"""From a server with no settings to a first pull request."""

import html
import re
import shutil
import subprocess

import httpx
import pytest

from gatecrew.simulator.github import Simulator
from gatecrew.simulator.model import ScriptedModel, call, fail
from tests.simulator import contract
from tests.stories.server import SPEED, Server, eventually
from tests.stories.story import Crew, Story

KEY = "a-key-of-'the'-$model"
HOSTILE = '"><script>document.title = "run"</script>'


@pytest.fixture
def bare(tmp_path):
    with Simulator(tmp_path / "github", speed=SPEED) as github, ScriptedModel(Crew()) as model:
        server = Server(tmp_path, github, model)
        github.webhook_url = None
        for name in (
            *model.environment,
            "GATECREW_APP_ID",
            "GATECREW_PRIVATE_KEY_FILE",
            "GATECREW_WEBHOOK_SECRET",
        ):
            del server.environment[name]
        story = Story(github, model, server)
        story.crew.on("", fail(401), times=1)
        story.crew.on("", call("ready"))
        with server:
            yield story, re.search(r"http\S+/setup/\S+", server.log)[0]
        assert "Traceback" not in server.log
        assert not [secret for secret in (KEY, github.webhook_secret) if secret in server.log]
        contract.check(github.requests)


def test_only_the_link_sets_a_server_up_and_only_once(bare):
    story, link = bare
    server = story.server
    form = {
        "address": f" {server.url}/ ",
        "provider": "openai",
        "model": "m",
        "key": KEY,
        "url": story.model.url,
    }
    with httpx.Client(trust_env=False, timeout=60) as browser:
        for stranger in (f"{link[:-1]}é", f"{server.url}/setup/created?state=&code=1"):
            assert browser.get(stranger).status_code == browser.post(f"{link}x", data=form).status_code == 404
        assert browser.post(f"{server.url}/webhook").status_code == 503
        for mistake, cause in [
            ({"address": "a b"}, "not an address"),
            ({"organisation": "Acme Inc"}, "as it is in its address"),
            ({"key": "a\0b"}, "Copy it again"),
            ({}, "refused the credentials"),
        ]:
            refused = browser.post(link, data=form | mistake)
            assert (refused.status_code, cause in refused.text) == (400, True)
            assert KEY not in html.unescape(refused.text)

        page = browser.post(link, data=form | {"organisation": "https://github.com/acme/"}).text
        action, manifest = map(html.unescape, re.findall(r'(?:action|value)="([^"]+)"', page))
        assert "/organizations/acme/settings/apps/new" in action
        back = browser.post(action, data={"manifest": manifest}).headers["Location"]
        assert browser.get(back.replace("code=", "code=0")).status_code == 400
        assert "/installations/new" in browser.get(back).text

    eventually(lambda: "listening" in server.log)
    story.create()
    story.propose({})
    story.until("success")
    assert {httpx.get(url, trust_env=False).status_code for url in (link, back)} == {404}
    assert {(server.data / name).stat().st_mode & 0o777 for name in ("app.pem", "setup.json")} == {0o600}

    server.kill()
    (server.data / "setup.json").unlink()
    ended = subprocess.run(server.command, env=server.environment, capture_output=True, text=True, timeout=90)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "GATECREW_APP_ID" in ended.stderr


@pytest.mark.slow
def test_a_browser_goes_through_set_up_and_after_a_restart_a_label_becomes_a_pull_request(bare, tmp_path):
    from playwright.sync_api import sync_playwright

    story, link = bare
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 900})
        page.goto(link)
        page.get_by_label("This server's address").fill(story.server.url)
        page.get_by_label("Provider").select_option("openai")
        page.get_by_label("Model", exact=True).fill(HOSTILE)
        page.get_by_label("Model's address").fill(story.model.url)
        page.get_by_role("button").click()
        assert HOSTILE in page.get_by_role("alert").inner_text()
        assert page.get_by_label("Model", exact=True).input_value() == HOSTILE
        page.screenshot(path=tmp_path / "setup.png", full_page=True)

        page.get_by_label("Model", exact=True).fill("scripted")
        page.get_by_label("API key").fill(KEY)
        page.get_by_role("button").click()
        page.get_by_role("button", name="Create the App").click()
        assert page.get_by_role("link").get_attribute("href").endswith("/installations/new")
        browser.close()

    story.server.kill()
    story.server.start()
    story.create()
    story.label()
    story.release_gate()
