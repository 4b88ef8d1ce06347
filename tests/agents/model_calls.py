"""A vendor's API on loopback whose answers a test writes, and a program that calls a model."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from bot.agents.scripted_wire import stream

REAL_KEY = "the-operators-real-key-0123456789"
DOLLAR_A_CALL = {"lamp-model": {"input": 9_000, "output": 10_000}}
"""`prices` at which each of the usual answers costs one dollar."""

_PRELUDE = """
import json, os, sys, time, urllib.error, urllib.request
def call(path="/v1/messages", vendor="ANTHROPIC", headers=None, method=None, **body):
    data = json.dumps({"model": "lamp-model", "stream": True} | body).encode()
    headers = {"x-api-key": os.environ[vendor + "_API_KEY"]} if headers is None else headers
    url = os.environ[vendor + "_BASE_URL"] + path
    try:
        return urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method))
    except urllib.error.HTTPError as error:
        return error
"""


class Vendor(ThreadingHTTPServer):
    """`answer` takes a request's handler, and writes the response."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.calls = []
        self.answer = usual_answer
        self.closing = Event()

    def __enter__(self):
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.data = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append(self)
        self.server.answer(self)

    @property
    def body(self):
        return json.loads(self.data)

    def start(self, status=200, kind="text/event-stream", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def events(self):
        return stream(self.path.partition("?")[0], "Mended.", 1, self.body["model"])

    def log_message(self, *_):
        pass


def usual_answer(call):
    call.start()
    call.wfile.write(call.events())


def caller(script, url, vendors=("anthropic",), env=None, **settings):
    """An agent that runs a Python script, in which `call()` calls the model."""
    variables = {f"{name.upper()}_API_KEY": REAL_KEY for name in vendors}
    variables |= {f"{name.upper()}_BASE_URL": url for name in vendors}
    command = [sys.executable, "-I", "-S", "-c", _PRELUDE + script]
    agent = {"use": "command", "command": command, "modelProxy": list(vendors)}
    return agent | {"env": variables | (env or {})} | settings
