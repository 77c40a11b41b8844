"""Acknowledging signed deliveries that each carry a new command, beside Probot. Needs wrk and npm.

Every server gets the same requests. gatecrew is also left to carry the commands out; Probot is not.
"""

import hmac
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from benchmarks import peers
from benchmarks.rows import Row
from benchmarks.serving import serving
from tests.stories.server import eventually, free_port
from tests.stories.story import Story

CONNECTIONS, BYTES, ISSUES = 32, 24_000, 100
WARMING, SECONDS, TURNS = 2, 2, 3
# More than any of the servers takes in one turn, so that no command comes twice.
MOST_A_SECOND = 30_000
COMMANDS = ("/status", "/approve", "/reject The rounding is still wrong: see the docs.", "/gatecrew cancel")
MARKDOWN = ("Two things:\r\n\r\n- `total` rounds **down**\r\n- the docs say otherwise\r\n\r\n/revise",)
PROSE = 'An order of exactly 50.00 is charged for shipping, though the page says "free from 50".\r\n'
HERE = Path(__file__).parent


@dataclass(frozen=True)
class Served:
    answered: int
    rate: float
    p99: float


class Load:
    """Bodies differ in their ends only, so that wrk has little to do but join two strings."""

    def __init__(self, story: Story, folder: Path, texts: Sequence[str]) -> None:
        story.create()
        with story.github.deliveries.hold() as held:
            for _ in range(ISSUES):
                story.maintainer.comment(story.maintainer.open_issue("Shipping", PROSE), "/status")
        payloads = [each.payload for each in held if each.event == "issue_comment"]
        starts = [_start(payload, texts[at % len(texts)]) for at, payload in enumerate(payloads)]
        secret, self._file = story.github.webhook_secret.encode(), folder / "deliveries.txt"
        signers = [hmac.new(secret, start.encode(), "sha256") for start in starts]
        with self._file.open("w") as file:
            file.writelines(f"{start}\n" for start in starts)
            for number in range((WARMING + SECONDS) * MOST_A_SECOND):
                signer, end = signers[number % ISSUES].copy(), f"{10**12 + number}}}}}"
                signer.update(end.encode())
                file.write(f"{signer.hexdigest()} {end}\n")

    def on(self, url: str) -> Served:
        warming = self._wrk(url, WARMING, skip=0)
        timed = self._wrk(url, SECONDS, skip=WARMING * MOST_A_SECOND)
        return Served(warming.answered + timed.answered, timed.rate, timed.p99)

    def _wrk(self, url: str, seconds: int, skip: int) -> Served:
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=10s"]
        command += ["-s", f"{HERE}/acknowledge.lua", url, "--", str(self._file), str(ISSUES), str(skip)]
        answered, failed, took, p99 = map(int, subprocess.check_output(command).splitlines()[-1].split())
        assert not failed and answered < seconds * MOST_A_SECOND, f"{failed} of {answered} failed at {url}"
        return Served(answered, answered / took * 1e6, p99 / 1000)


def _start(payload: dict, text: str) -> str:
    """The payload up to its comment's id, which is moved to the end."""
    comment = {name: value for name, value in payload["comment"].items() if name != "id"}
    fields = {name: value for name, value in payload.items() if name != "comment"}
    fields["comment"] = comment | {"body": text, "id": 0}
    missing = BYTES - len(json.dumps(fields, separators=(",", ":")))
    fields["issue"] = fields["issue"] | {"body": PROSE * (2 + missing // len(json.dumps(PROSE)))}
    return json.dumps(fields, separators=(",", ":")).removesuffix("0}}")


def _install(folder: Path) -> None:
    (folder / "package.json").write_text("{}")
    # better-sqlite3 is built against the headers that came with Node.js, so that nothing else is fetched.
    node = Path(shutil.which("node") or "").resolve().parent.parent
    command = ["npm", "install", "--no-audit", "--no-fund", "probot@14.3.2", "better-sqlite3@12"]
    environment = {**os.environ, "npm_config_nodedir": str(node), "npm_config_build_from_source": "true"}
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def probot(story: Story, database: Path | None) -> Iterator[str]:
    folder, port = peers.installed("probot-14.3.2", _install), free_port()
    github = story.github
    environment = {
        "PATH": os.environ["PATH"],
        "NODE_ENV": "production",
        "APP_ID": str(github.app_id),
        "PRIVATE_KEY": github.private_key,
        "WEBHOOK_SECRET": github.webhook_secret,
        "GITHUB_URL": github.api_url,
        "PORT": str(port),
        "DATABASE": str(database or ""),
    }

    def is_up() -> bool:
        assert process.poll() is None
        try:
            return bool(httpx.get(f"http://127.0.0.1:{port}/", trust_env=False, verify=False))
        except httpx.TransportError:
            return False

    with subprocess.Popen(["node", shutil.copy(HERE / "probot.mjs", folder)], env=environment) as process:
        try:
            eventually(is_up)
            yield f"http://127.0.0.1:{port}/webhook"
        finally:
            process.kill()


def _stored(database: Path) -> int:
    with closing(sqlite3.connect(database)) as connection:
        return int(connection.execute("SELECT count(*) FROM inbox").fetchone()[0])


def _ours(story: Story, load: Load) -> Served:
    """Like Probot, it is killed before its rows are counted."""
    served = load.on(story.github.webhook_url)
    story.server.kill()
    assert _stored(story.server.data / "gatecrew.db") >= served.answered
    return served


def turn(folder: Path) -> tuple[Served, Served, Served]:
    with serving(folder) as story:
        ours = _ours(story, load := Load(story, folder, COMMANDS))
        with probot(story, folder / "probot.db") as url:
            storing = load.on(url)
        assert _stored(folder / "probot.db") >= storing.answered
        with probot(story, None) as url:
            return ours, storing, load.on(url)


def measure(folder: Path) -> Iterator[Row]:
    sides = list(zip(*(turn(folder / str(number)) for number in range(TURNS)), strict=True))
    ours, storing, forgetting = (statistics.median(each.rate for each in side) for side in sides)
    job = "deliveries acknowledged durably"
    yield Row(job, ours, "a second", "Probot, one SQLite insert each", storing, at_least=2)
    yield Row(job, ours, "a second", "Probot, storing nothing", forgetting, at_least=1)
    yield Row("their 99th percentile", statistics.median(each.p99 for each in sides[0]), "ms", at_most=25)
    with serving(folder / "markdown") as story:
        marked_up = _ours(story, Load(story, folder, MARKDOWN))
    yield Row("the same, with the command below some Markdown", marked_up.rate, "a second")
