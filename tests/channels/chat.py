"""A stand-in for a chat service, on loopback."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

ACCEPTED = {"ok": True, "code": 0, "errcode": 0, "tenant_access_token": "t-granted"}


@dataclass
class Received:
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Chat:
    """Records the requests that it receives.

    `answers[path]` is the status and body to answer with, or an event to wait for first.
    """

    def __init__(self):
        self.received, self.answers = [], {}
        chat = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                url = urlsplit(self.path)
                body = self.rfile.read(int(self.headers["Content-Length"]))
                headers = {name.lower(): value for name, value in self.headers.items()}
                chat.received.append(Received(url.path, dict(parse_qsl(url.query)), headers, body))
                answer = chat.answers.get(url.path)
                if isinstance(answer, threading.Event):
                    answer = answer.wait() and None
                status, reply = answer or (200, ACCEPTED)
                self.send_response(status)
                if status == 429:
                    self.send_header("Retry-After", "300")
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def at(self, path):
        return [each.json for each in self.received if each.path == path]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
