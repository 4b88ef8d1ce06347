"""A repository that delivers, with its CI, its deploys and its version endpoint."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

SETTINGS = ".github/autoloop.yml"
MARKER = "<!-- autoloop:delivery -->"


class Site:
    """A version endpoint. Set `version` to a string, or to a function giving (status, body)."""

    def __init__(self):
        site, self.version, self.probes = self, "", 0

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.probes += 1
                site.headers = self.headers
                shown = site.version
                status, body = shown() if callable(shown) else (200, json.dumps({"commit": shown}))
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.send_header("X-Version", "" if callable(shown) else shown)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A probe hangs up on a body that is too long.
        self.url = f"http://127.0.0.1:{self._server.server_port}/version"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Shop:
    def __init__(self, github, autoloop, site, name="acme/shop", **options):
        self.github, self.autoloop, self.site = github, autoloop, site
        files = {"app.py": "price = 1\n", SETTINGS: "deliver: {settle: 0}\n"}
        self.repo = github.create_repo(name, files, writers=["maintainer", "writer"], **options)

    def configure(self, **deliver):
        self.repo.commit({SETTINGS: yaml.safe_dump({"deliver": {"settle": 0} | deliver})})

    def deploys(self, **more):
        """Configure deploys to an environment, and a live check that reads a JSON field."""
        live = {"url": self.site.url, "field": "commit"}
        self.configure(**{"deploy": {"environment": "production"}, "live": live} | more)
        self.site.version = self.repo.head

    def open(self, by="writer", **options):
        """Open a pull request two seconds ago, from a fork if its author can't write."""
        with self.github.clock.earlier(2):
            return self.repo.open_pull_request(by=by, fork=not self.repo.can_write(by), **options)

    def labelled(self, **options):
        pull = self.open(**options)
        pull.label("deliver", by="maintainer")
        self.autoloop.settle()
        return pull

    def green(self, **options):
        """Open and label a pull request that has one check, which has passed."""
        pull = self.open(**options)
        pull.check("test")
        pull.label("deliver", by="maintainer")
        self.autoloop.settle()
        return pull

    def release(self, sha):
        self.repo.deploy(sha)
        self.site.version = sha
        self.autoloop.wait(55)

    def state(self, pull):
        """Return `status at step`, or the status alone if it is delivered or withdrawn."""
        told = self.why(pull)
        ended = told["status"] in ("delivered", "withdrawn")
        return told["status"] if ended else f"{told['status']} at {told['step']}"

    def why(self, pull):
        self.autoloop.settle()
        return self.autoloop.why(pull)

    def comment(self, pull):
        self.autoloop.settle()
        [body] = [c.body for c in pull.app_comments if c.body.endswith(MARKER)]
        return body

    def our_check(self, pull):
        self.autoloop.settle()
        return pull.head.runs("autoloop/deliver")[-1].state

    def merge_requests(self):
        sent = self.github.requests
        return [each for each in sent if each.method == "PUT" and each.path.endswith("/merge")]
