"""The least of each provider's protocol: a reply that calls a tool, and one that reports an error.

Each reply counts 1,000 tokens of prompt, 600 of them cached, and 50 of output.
"""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def anthropic(model, tool, arguments):
    return {
        "id": f"msg_{tool}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "tool_use", "id": f"toolu_{tool}", "name": tool, "input": arguments}],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 400, "cache_read_input_tokens": 600, "output_tokens": 50},
    }


def events_of(message):
    """An answer of Anthropic's, as it streams one."""
    (made,) = message["content"]
    arguments = {"type": "input_json_delta", "partial_json": json.dumps(made["input"])}
    events = {
        "message_start": {"message": message | {"content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": made | {"input": {}}},
        "content_block_delta": {"index": 0, "delta": arguments},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 50}},
        "message_stop": {},
    }
    return "".join(
        f"event: {name}\ndata: {json.dumps({'type': name, **rest})}\n\n" for name, rest in events.items()
    )


def openai(model, tool, arguments):
    made = {"type": "function_call", "id": f"fc_{tool}", "call_id": f"call_{tool}", "name": tool}
    return {
        "id": f"resp_{tool}",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "completed",
        "output": [made | {"arguments": json.dumps(arguments), "status": "completed"}],
        "usage": {
            "input_tokens": 1000,
            "input_tokens_details": {"cached_tokens": 600},
            "output_tokens": 50,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 1050,
        },
    }


def google(model, tool, arguments):
    content = {"role": "model", "parts": [{"functionCall": {"name": tool, "args": arguments}}]}
    return {
        "candidates": [{"content": content, "finishReason": "STOP"}],
        "modelVersion": model,
        "usageMetadata": {
            "promptTokenCount": 1000,
            "cachedContentTokenCount": 600,
            "candidatesTokenCount": 50,
        },
    }


def bedrock(model, tool, arguments):
    content = [{"toolUse": {"toolUseId": f"use_{tool}", "name": tool, "input": arguments}}]
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "tool_use",
        "usage": {"inputTokens": 400, "cacheReadInputTokens": 600, "outputTokens": 50, "totalTokens": 1050},
        "metrics": {"latencyMs": 1},
    }


@contextmanager
def serving(answer):
    """`answer(request)` gives a status and a JSON body."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            text = self.rfile.read(int(self.headers["Content-Length"])).decode()
            request = SimpleNamespace(
                path=self.path, headers=str(self.headers), text=text, body=json.loads(text)
            )
            requests.append(request)
            status, body = answer(request)
            streamed = status == 200 and request.body.get("stream")
            content = (events_of(body) if streamed else json.dumps(body)).encode()
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
            self.send_header("Content-Length", str(len(content)))
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
