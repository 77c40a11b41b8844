"""Logs, metrics and traces: they tell what happens, and hold no secret and nobody's text."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from gatecrew.simulator.sample import sample
from tests.stories.server import free_port


@pytest.fixture
def collector(monkeypatch):
    """The bodies that an OpenTelemetry collector is sent."""
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            bodies.append(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as listening:
        threading.Thread(target=listening.serve_forever).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{listening.server_port}")
        yield bodies
        listening.shutdown()


@pytest.mark.slow
def test_a_run_shows_in_the_log_the_metrics_and_the_trace(own_story, collector):
    port = free_port()
    story = own_story(metrics_port=port, log_format="json", workers=0)
    story.create()
    leak = f"No such thing as {story.github.webhook_secret}"
    story.github.fail("POST", "/comments", 422, message=leak)
    story.github.fail("GET", "/issues/1", 502)
    story.label("gatecrew:plan")
    story.gate()

    page = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
    assert story.server.get("/metrics").status_code == 404
    assert story.server.get("/readyz").text == "ok"
    assert story.server.stop() == 0

    found = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(page)
        for each in family.samples
    }
    assert found["gatecrew_deliveries_total", "202"] >= 1
    assert found["gatecrew_github_requests_total", "GET", "502"] == 1
    assert found["gatecrew_model_tokens_total", "input"] == sum(turn.tokens for turn in story.crew.turns)
    assert found["gatecrew_model_usd_total",] > 0
    assert found["gatecrew_ready",] == 1
    assert story.repo.owner.login not in page

    lines = [json.loads(line) for line in story.server.log.splitlines()]
    assert [line for line in lines if line["event"] == "step" and line["repository"] == story.repo.full_name]
    assert [line for line in lines if "No such thing as" in line.get("cause", "")]
    assert story.github.webhook_secret not in story.server.log

    spans = [
        span
        for body in collector
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]
    steps = {span.span_id for span in spans if span.name == "step"}
    assert {"handle", "advance", "publish"} <= {span.name for span in spans}
    calls = [span for span in spans if span.name == "model" and span.parent_span_id in steps]
    assert len(calls) == len(story.crew.turns)
    for words in (sample()["issue"]["title"], "Free shipping", story.github.webhook_secret):
        assert words.encode() not in b"".join(collector)
