"""Times `gatecrew serve` as users meet it, against the simulator and a scripted model that answers at once.

python -m benchmarks.runs [--files 50000]
"""

import argparse
import asyncio
import hmac
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from gatecrew.simulator.github import Simulator
from gatecrew.simulator.model import ScriptedModel, stall
from tests.stories.server import SPEED, Server, eventually
from tests.stories.story import Crew, Story

DELIVERIES, CONNECTIONS, DELIVERY_BYTES = 5000, 32, 24_000


def timed(act: Callable[[], object], reached: Callable[[], object]) -> float:
    began = time.perf_counter()
    act()
    eventually(reached, 900)
    return time.perf_counter() - began


def one_run(story: Story) -> dict[str, float]:
    gates, statuses, writes = (
        len(story.comments("gate")),
        len(story.comments("status")),
        len(story.github.requests.writes),
    )
    status = timed(story.label, lambda: len(story.comments("status")) > statuses)
    gate = status + timed(lambda: None, lambda: len(story.comments("gate")) > gates)
    pull = story.repo.pulls[-1]
    reaction = timed(lambda: story.maintainer.comment(pull, "/approve"), lambda: pull.comments[-1].reactions)
    green = reaction + timed(lambda: None, lambda: pull.check("gatecrew/verdict").conclusion == "success")
    eventually(lambda: pull.labels == ["gatecrew/ready"])
    made = story.github.requests.writes[writes:]
    return {
        "label to status comment, s": status,
        "label to release gate, s": gate,
        "/approve to reaction, s": reaction,
        "/approve to green, s": green,
        "writes": len(made),
        "of which create content": sum(request.method == "POST" for request in made),
    }


def cancel(story: Story) -> float:
    story.crew.on("brief", stall(), times=1)
    issue = story.label()
    eventually(lambda: story.model.stalled)
    return timed(lambda: story.maintainer.comment(issue, "/cancel"), lambda: not story.model.stalled)


async def acknowledge(story: Story) -> str:
    """Deliveries that each carry a new command, over connections that are kept open."""
    payload = json.loads(json.dumps(story.github.deliveries.of("issue_comment.created")[0].payload))
    payload["comment"] |= {
        "body": "/status",
        "user": payload["sender"] | {"type": "User", "login": "maintainer"},
    }
    payload["sender"] = payload["comment"]["user"]
    payload["issue"]["body"] = "x" * (DELIVERY_BYTES - len(json.dumps(payload)))
    requests, waits = [], []
    for number in range(DELIVERIES):
        payload["comment"]["id"] = 10**12 + number
        body = json.dumps(payload).encode()
        signature = hmac.new(story.github.webhook_secret.encode(), body, "sha256").hexdigest()
        head = f"POST /webhook HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"
        head += f"X-GitHub-Event: issue_comment\r\nX-GitHub-Delivery: {number}\r\n"
        head += f"X-Hub-Signature-256: sha256={signature}"
        requests.append(f"{head}\r\n\r\n".encode() + body)

    async def send() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", story.server.port)
        while requests:
            began = time.perf_counter()
            writer.write(requests.pop())
            assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 202")
            await reader.readexactly(len("Accepted."))
            waits.append(time.perf_counter() - began)
        writer.close()

    began = time.perf_counter()
    await asyncio.gather(*(send() for _ in range(CONNECTIONS)))
    rate = DELIVERIES / (time.perf_counter() - began)
    return f"{rate:,.0f} a second, p99 {statistics.quantiles(waits, n=100)[98] * 1000:.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000, help="in the large repository")
    files = parser.parse_args().files
    with (
        tempfile.TemporaryDirectory() as folder,
        Simulator(Path(folder, "github"), speed=SPEED) as github,
        ScriptedModel(Crew()) as model,
        Server(Path(folder), github, model) as server,
    ):
        for size in (0, files):
            story = Story(github, model, server)
            story.create(
                {f"lib/part{index // 100}/file{index}.txt": f"{index}\n" * 50 for index in range(size)}
            )
            first, *later = (one_run(story) for _ in range(4))
            print(f"With {size:,} more files: the first run, and the median of three later ones")
            for name, value in first.items():
                print(f"  {name:28} {value:6.2f} {statistics.median(run[name] for run in later):6.2f}")
            print(f"  {'/cancel to stopped, s':28} {'':6} {cancel(story):6.2f}")
        print(f"Acknowledged durably: {asyncio.run(acknowledge(story))}")


if __name__ == "__main__":
    main()
