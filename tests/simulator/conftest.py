import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

import httpx
import pytest

from gatecrew.simulator import Simulator
from tests.simulator import contract

CART = "".join(f"line {number}\n" for number in range(1, 41))
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading the CA bundle would take longer than a test


@pytest.fixture
def github(tmp_path):
    """Whatever a test makes it say is held to GitHub's description."""
    with Simulator(tmp_path / "github") as github:
        yield github
    contract.check(github.requests, mistakes_allowed=True)
    contract.check_deliveries(github.deliveries)


@pytest.fixture
def repo(github):
    return github.create_repository("acme/shop", files={"cart.py": CART, "README.md": "# Shop\n"})


@pytest.fixture
def maintainer(repo):
    return repo.person("maintainer", "write")


@pytest.fixture
def issue(maintainer):
    return maintainer.open_issue("Add discounts", "Ten per cent.")


@pytest.fixture
def pull(maintainer):
    """Changes lines 5 and 30, so its diff has two hunks."""
    maintainer.push("discounts", {"cart.py": CART.replace("line 5\n", "five\n").replace("line 30", "thirty")})
    return maintainer.open_pull("discounts")


@pytest.fixture
def connect(github):
    clients = []

    def connect(credential, under=""):
        headers = {"Authorization": f"Bearer {credential}"} if credential else {}
        client = httpx.Client(
            base_url=github.api_url + under, headers=headers, verify=NO_TLS, trust_env=False
        )
        clients.append(client)
        return client

    yield connect
    for client in clients:
        client.close()


@pytest.fixture
def app(github, connect):
    """The App as itself."""
    return connect(github.jwt())


@pytest.fixture
def api(github, repo, connect):
    """The App within the repository."""
    return connect(github.token(repo), "/repos/acme/shop")


class Checkout:
    def __init__(self, path):
        self.path = path
        path.mkdir()

    def attempt(self, *arguments):
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
        command = ["git", "-c", "user.name=crew", "-c", "user.email=crew@example.com", *arguments]
        return subprocess.run(command, cwd=self.path, env=environment, capture_output=True, text=True)

    def __call__(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def refusal(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode != 0
        return done.stderr

    def commit(self, path, content, message="Change"):
        (self.path / path).parent.mkdir(parents=True, exist_ok=True)
        (self.path / path).write_bytes(content)
        self("add", path)
        self("commit", "-m", message)
        return self("rev-parse", "HEAD")

    @staticmethod
    def url(repo, token, user="x-access-token"):
        return repo.clone_url.replace("://", f"://{user}:{token}@")


@pytest.fixture
def git(github, repo, tmp_path):
    """A clone, with the App's token in its remote."""
    git = Checkout(tmp_path / "clone")
    git("clone", "--template=", git.url(repo, github.token(repo)), ".")
    return git


@pytest.fixture
def webhook(github):
    """Stands in for the App's server: keeps what it receives, and answers with `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            server.awake.wait()
            self.send_response_only(server.status)
            self.end_headers()

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status, server.awake = [], 202, threading.Event()
        server.awake.set()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        github.webhook_url = f"http://127.0.0.1:{server.server_address[1]}/webhook"
        yield server
        server.awake.set()
        server.shutdown()
