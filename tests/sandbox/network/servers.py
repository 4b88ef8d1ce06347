"""Servers on the host's loopback for a sandbox to reach, or to fail to reach."""

import socket
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Site(ThreadingHTTPServer):
    """Serves `files`, redirects to the query of `/go`, and echoes a POST."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_port
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        self.files = {"/": b"hello"}
        self.requests = []
        self.connections = 0
        self.tunnel_to = None
        """As a company's proxy, the site leads every CONNECT to this other site."""

    def verify_request(self, request, client_address):
        self.connections += 1
        return True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path.startswith("/go?"):
            self._answer(302, b"", Location=self.path.removeprefix("/go?"))
        elif self.path in self.server.files:
            kind = "text/html" if self.path.endswith("/") else "application/octet-stream"
            self._answer(200, self.server.files[self.path], **{"Content-Type": kind})
        else:
            self._answer(404, b"")

    do_HEAD = do_GET

    def do_POST(self):
        self._answer(200, self.rfile.read(int(self.headers["Content-Length"])))

    def do_CONNECT(self):
        self.server.requests.append((self.requestline, self.headers))
        self.close_connection = True
        if self.server.tunnel_to is None:
            return self.send_error(403)
        with socket.create_connection(self.server.tunnel_to.server_address) as other:
            self.send_response(200)
            self.end_headers()
            Thread(target=_copy, args=(other, self.connection), daemon=True).start()
            return _copy(self.connection, other)

    def _answer(self, status, body, **headers):
        self.server.requests.append((self.requestline, self.headers))
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)


@contextmanager
def serving():
    with Site() as site:
        Thread(target=site.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
