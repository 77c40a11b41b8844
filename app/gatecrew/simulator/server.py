"""HTTP on loopback, with a thread for each connection so that a story's hook can block in one."""

import gzip
import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote

from gatecrew.simulator.exchange import JSON, Exchange, Reply


class Server(socketserver.ThreadingTCPServer):
    """Not an `HTTPServer`, which looks up its own name as it starts: on a Mac that can take 30 s."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer: Callable[[Exchange], Reply], now: Callable[[], float]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.now = now
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.connections: set[socket.socket] = set()

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=(0.02,), name="simulator", daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with suppress(ConnectionError):  # stories kill the App in mid-request
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        exchange = Exchange(
            method=self.command,
            path=unquote(path),
            query=dict(parse_qsl(query)),
            headers={name.lower(): value for name, value in self.headers.items()},
            content=self._content(),
        )
        reply = self.server.answer(exchange)
        content = reply.content
        self.send_response(reply.status)
        framing = {"Content-Type": JSON, "Content-Length": str(len(content))}
        for name, value in {**({} if reply.status in (204, 304) else framing), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _content(self) -> bytes:
        if self.headers.get("Transfer-Encoding") == "chunked":
            chunks = []
            while size := int(self.rfile.readline().strip() or b"0", 16):
                chunks.append(self._exactly(size + 2)[:-2])
            self._exactly(2)
            content = b"".join(chunks)
        else:
            content = self._exactly(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(content) if self.headers.get("Content-Encoding") == "gzip" else content

    def _exactly(self, size: int) -> bytes:
        content = self.rfile.read(size)
        if len(content) < size:
            raise ConnectionError("The client left before its request was whole.")
        return content

    def date_time_string(self, timestamp: float | None = None) -> str:
        return super().date_time_string(self.server.now())

    def log_message(self, format: str, *args: object) -> None:
        """`Simulator.requests` is the log."""
