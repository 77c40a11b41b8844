"""A scripted model behind real HTTP: OpenAI's chat completions protocol, on loopback."""

import base64
import json
import re
import select
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

CHARACTERS_PER_TOKEN = 4
_HEADING = re.compile(r"^Role: (\S+), task: (\S+), round: (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Turn:
    """One request, as the model sees it."""

    role: str
    task: str
    round: int
    prompt: str
    results: tuple[str, ...]
    """What the host has answered so far: tool results, and reasons for refusing a result."""
    step: int
    """The model's replies so far in this conversation."""
    tokens: int
    request: Mapping[str, Any] = field(repr=False)
    pictures: tuple[bytes, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: str


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Raw:
    status: int
    body: str
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Stall:
    pass


Reply = Call | Sequence[Call] | Say | Raw | Stall


def call(tool: str, /, **arguments: object) -> Call:
    return Call(tool, json.dumps(arguments))


def finish(**result: object) -> Call:
    return call("finish", **result)


def say(text: str) -> Say:
    return Say(text)


def fail(status: int, message: str = "The script says so.", headers: Mapping[str, str] | None = None) -> Raw:
    return Raw(status, json.dumps({"error": {"message": message, "type": "scripted"}}), headers or {})


def stall() -> Stall:
    """Answers nothing, until the caller hangs up."""
    return Stall()


class ScriptedModel:
    """Answers each request with `script(turn)`. What a script raises is raised again on leaving the block."""

    def __init__(self, script: Callable[[Turn], Reply]) -> None:
        self.script = script
        self.turns: list[Turn] = []
        self.stalled: list[Turn] = []
        """The stalled requests whose callers are still waiting."""
        self._faults: list[Exception] = []
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(ConnectionError):
                    answer(self)

            def log_message(self, *_: object) -> None:
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        if self._faults:
            raise self._faults[0]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}/v1"

    @property
    def environment(self) -> dict[str, str]:
        """Every tier is named, so that nothing in the caller's own settings reaches a real model."""
        return {
            **{f"GATECREW_MODEL{tier}": "openai:scripted" for tier in ("", "_FAST", "_DEEP")},
            "GATECREW_MODEL_BASE_URL": self.url,
            "GATECREW_MODEL_CONTEXT_TOKENS": "200000",
            "OPENAI_API_KEY": "scripted-model-key",
        }

    def _answer(self, exchange: BaseHTTPRequestHandler) -> None:
        length = int(exchange.headers["Content-Length"])
        body = exchange.rfile.read(length)
        if len(body) < length:  # The caller was killed while it wrote.
            return
        turn = _turn(json.loads(body))
        self.turns.append(turn)
        try:
            reply = self.script(turn)
            if isinstance(reply, Stall):
                self._wait_for_hang_up(exchange, turn)
                return
            raw = reply if isinstance(reply, Raw) else _completion(turn, reply)
        except Exception as error:
            self._faults.append(error)
            raw = fail(400, f"The script raised {error!r}")
        content = raw.body.encode()
        exchange.send_response(raw.status)
        headers = {"Content-Type": "application/json", "Content-Length": str(len(content)), **raw.headers}
        for name, value in headers.items():
            exchange.send_header(name, value)
        exchange.end_headers()
        exchange.wfile.write(content)

    def _wait_for_hang_up(self, exchange: BaseHTTPRequestHandler, turn: Turn) -> None:
        self.stalled.append(turn)
        watch = select.poll()
        watch.register(exchange.connection, select.POLLIN)
        while not self._closed.is_set() and not watch.poll(50):
            pass
        self.stalled.remove(turn)


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _pictures(message: Mapping[str, Any]) -> list[bytes]:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    addresses = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
    return [base64.b64decode(address.partition(",")[2]) for address in addresses]


def _turn(request: Mapping[str, Any]) -> Turn:
    messages = request["messages"]
    replies = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    opening = replies[0] if replies else len(messages)
    prompt = "\n".join(map(_text, messages[:opening]))
    # The last one counts: quoted data, which may imitate it, comes earlier.
    role, task, round_ = (_HEADING.findall(prompt) or [("", "", "0")])[-1]
    calls = [made["function"] for message in messages for made in message.get("tool_calls") or ()]
    size = sum(len(_text(message)) for message in messages) + len(json.dumps([request.get("tools"), calls]))
    return Turn(
        role=role,
        task=task,
        round=int(round_),
        prompt=prompt,
        results=tuple(_text(message) for message in messages[opening:] if message["role"] != "assistant"),
        step=len(replies),
        tokens=size // CHARACTERS_PER_TOKEN,
        request=request,
        pictures=tuple(picture for message in messages for picture in _pictures(message)),
    )


def _completion(turn: Turn, reply: Call | Sequence[Call] | Say) -> Raw:
    message: dict[str, object] = {"role": "assistant", "content": None}
    if isinstance(reply, Say):
        message["content"] = reply.text
    else:
        message["tool_calls"] = [
            {
                "id": f"call_{uuid.uuid4().hex[:12]}",
                "type": "function",
                "function": {"name": made.tool, "arguments": made.arguments},
            }
            for made in ([reply] if isinstance(reply, Call) else reply)
        ]
    written = len(json.dumps(message)) // CHARACTERS_PER_TOKEN
    ending = "stop" if isinstance(reply, Say) else "tool_calls"
    completion = {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": turn.request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": turn.tokens,
            "completion_tokens": written,
            "total_tokens": turn.tokens + written,
        },
    }
    return Raw(200, json.dumps(completion))
