import asyncio
import hmac
import json
from urllib.parse import urlencode

import httpx
import pytest
from starlette.applications import Starlette

from gatecrew.pipeline.value import Problem
from gatecrew.web.webhook import MAX_BYTES, MOST_HELD, webhook
from tests.handlers.deliveries import commented
from tests.handlers.examples import examples

SECRET = "sécret"
ANSWER = json.dumps(commented("/answer 1 + 1 & café")).encode()


class Hook:
    def __init__(self):
        self.stored = []
        self.full = False
        app = Starlette(routes=[webhook(self.accept, SECRET)])
        self.client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1")

    async def accept(self, guid, asked):
        if self.full:
            raise OSError("disk full")
        self.stored.append((guid, asked))

    async def send(self, body, event="issue_comment", headers=None):
        signature = "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest()
        usual = {"x-github-event": event, "x-github-delivery": "guid", "x-hub-signature-256": signature}
        sent = {name: value for name, value in (usual | (headers or {})).items() if value}
        return await self.client.post("/webhook", content=body, headers=sent)


@pytest.fixture
def hook():
    return Hook()


async def test_json_and_form_deliveries_are_stored_alike_before_their_202(hook):
    form = urlencode({"payload": ANSWER}).encode()
    replies = [
        await hook.send(ANSWER, headers={"content-type": "application/json"}),
        await hook.send(form, headers={"content-type": "application/x-www-form-urlencoded"}),
        await hook.send(ANSWER + b" " * 100_000),
    ]
    assert [reply.status_code for reply in replies] == [202] * 3
    assert [(guid, asked.intents[0].text) for guid, asked in hook.stored] == [("guid", "1 + 1 & café")] * 3


async def test_unsigned_bodies_cannot_fill_the_memory_or_keep_a_usual_delivery_out(hook):
    part, arrived, go_on = bytes(MAX_BYTES), asyncio.Semaphore(0), asyncio.Event()

    async def unfinished():
        yield part
        arrived.release()
        await go_on.wait()

    strangers = []
    for _ in range(MOST_HELD // MAX_BYTES):
        strangers.append(asyncio.create_task(hook.client.post("/webhook", content=unfinished())))
        await arrived.acquire()
    large = ANSWER + b" " * 1_000_000

    assert [(await hook.send(body)).status_code for body in (large, ANSWER)] == [503, 202]
    for stranger in strangers:
        stranger.cancel()
    await asyncio.wait(strangers)
    assert (await hook.send(large)).status_code == 202


async def test_a_delivery_that_cannot_be_stored_fails(hook):
    hook.full = True
    assert (await hook.send(ANSWER)).status_code == 503


@pytest.mark.parametrize("signature", [None, "sha256=" + "0" * 64, "sha1=abc", b"sha256=\xe9"])
@pytest.mark.parametrize("body", [ANSWER, b"{"], ids=["whole", "malformed"])
async def test_a_bad_signature_is_refused_before_the_body_is_parsed(hook, signature, body):
    assert (await hook.send(body, headers={"x-hub-signature-256": signature})).status_code == 401
    assert not hook.stored


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff",
        b"payload=",
        b"[" * 100_000,
        b'{"action": "created"}',
        ANSWER.replace(b"caf", b"\\ud800"),
    ],
    ids=lambda body: str(body[:12]),
)
async def test_a_malformed_body_gets_400(hook, body):
    assert (await hook.send(body)).status_code == 400


@pytest.mark.parametrize("header", ["x-github-event", "x-github-delivery"])
async def test_a_missing_header_gets_400(hook, header):
    assert (await hook.send(ANSWER, headers={header: None})).status_code == 400


@pytest.mark.parametrize(
    ("headers", "megabytes_read"), [({}, 26), ({"content-length": str(MAX_BYTES + 1)}, 0)]
)
async def test_a_body_past_the_limit_is_not_read_to_its_end(hook, headers, megabytes_read):
    sent = []

    async def body():
        for megabyte in range(100):
            sent.append(megabyte)
            yield bytes(2**20)

    assert (await hook.client.post("/webhook", content=body(), headers=headers)).status_code == 413
    assert len(sent) == megabytes_read


async def test_every_published_example_is_accepted_or_ignored_with_a_reason(hook):
    replies = [(event, await hook.send(json.dumps(payload).encode(), event)) for event, payload in examples()]
    assert [(event, reply.text) for event, reply in replies if not (reply.is_success and reply.text)] == []
    assert len(hook.stored) == sum(reply.status_code == 202 for _, reply in replies) > 20


def test_there_is_no_webhook_without_a_secret(hook):
    with pytest.raises(Problem, match="GATECREW_WEBHOOK_SECRET"):
        webhook(hook.accept, "")
