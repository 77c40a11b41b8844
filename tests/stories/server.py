"""`gatecrew serve` as a process of its own, between the simulator and a scripted model."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

SPEED = 200
PATIENCE = 60


def eventually(look, seconds=PATIENCE):
    """Polls until `look` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, (
            f"Still not true after {seconds} s: line {look.__code__.co_firstlineno}"
        )
        time.sleep(0.02)
    return found


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("GATECREW_")}


class Server:
    def __init__(self, folder: Path, github, model, **settings):
        self.folder, self.data = folder, folder / "data"
        (folder / "app.pem").write_text(github.private_key)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        github.webhook_url = f"{self.url}/webhook"
        ours = {
            "app_id": github.app_id,
            "private_key_file": folder / "app.pem",
            "webhook_secret": github.webhook_secret,
            "github_api_url": github.api_url,
            "accounts": "*",
            "data_dir": self.data,
            "write_interval": 1 / SPEED,
            "model_retry_seconds": 0,
            "model_input_usd": 3,
            "model_output_usd": 15,
            **settings,
        }
        self.environment = {
            **clean_environment(),
            **model.environment,
            **{f"GATECREW_{name.upper()}": str(value) for name, value in ours.items()},
        }
        self.process = None

    @property
    def command(self):
        return [sys.executable, "-m", "gatecrew", "serve", "--port", str(self.port)]

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def start(self, wait=True):
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )
        if wait:
            self.wait()

    def wait(self):
        eventually(self.is_up)

    def is_up(self):
        assert self.process.poll() is None, self.log
        try:
            return httpx.get(f"{self.url}/healthz", trust_env=False, verify=False).is_success
        except httpx.TransportError:
            return False

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
