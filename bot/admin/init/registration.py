"""Registers the App through GitHub's manifest flow.

The operator's browser opens a page of ours, which posts the manifest to GitHub. Once the operator
confirms, GitHub redirects the browser to an address that holds a code. `redeem` exchanges that code
for the App's id, private key, webhook secret and client secret.
"""

import json
import queue
import re
import secrets
import threading
from base64 import b64encode
from collections.abc import Callable, Mapping
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs

import httpx

from bot.errors import BadUsage, Failure
from bot.github.models import ApiModel
from bot.github.transport import API_VERSION

_SECONDS_TO_REGISTER = 60 * 60
"""GitHub's own limit on the whole flow."""
_CODE = re.compile(r"[\w-]{8,200}", re.ASCII)
_HEAD = (
    '<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark">'
    '<title>autoloop</title><body style="font:1.2rem system-ui;margin:20vh 1rem;text-align:center">'
)


class Registered(ApiModel):
    id: int
    slug: str
    html_url: str
    pem: str
    webhook_secret: str | None = None
    client_id: str | None = None
    client_secret: str | None = None


class Registration:
    def __init__(self, manifest: Mapping[str, Any], web_url: str, org: str | None) -> None:
        self._manifest = manifest
        # Only a browser that we sent knows this, so nobody can slip us an App of their own.
        self._state = secrets.token_urlsafe(16)
        owner = f"/organizations/{org}" if org else ""
        self._action = f"{web_url}{owner}/settings/apps/new?state={self._state}"

    def by_browser(self, show: Callable[[str], None]) -> str:
        """Serve the page on loopback, pass its address to `show`, and wait for the code."""
        codes: queue.Queue[str] = queue.Queue()
        page, code_in, state = self._page, self._code_in, self._state

        class Pages(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                if self.path == f"/{state}":
                    self._answer(200, page(f"{here}/registered"))
                elif code := code_in(self.path):
                    self._answer(200, f"{_HEAD}<p>The App is created. Go back to the terminal.")
                    codes.put(code)
                else:
                    self._answer(404, f"{_HEAD}<p>Open the address that the terminal shows.")

            def _answer(self, status: int, html: str) -> None:
                self.send_response(status)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.send_header("Content-Length", str(len(html.encode())))
                self.end_headers()
                self.wfile.write(html.encode())

            def log_message(self, *_: object) -> None:
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
            here = f"http://127.0.0.1:{server.server_port}"
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                show(f"{here}/{state}")
                return codes.get(timeout=_SECONDS_TO_REGISTER)
            except queue.Empty:
                raise Failure("No App was created within an hour. Run init again.") from None
            finally:
                server.shutdown()

    def by_pasting(self, show: Callable[[str], None], ask: Callable[[], str]) -> str:
        """Return the code, for a browser that can't reach this machine.

        `show` gets the whole page as a `data:` address. `ask` is called until the operator pastes
        the address to which GitHub redirected.
        """
        page = self._page("http://127.0.0.1:8787/registered")
        show(f"data:text/html;base64,{b64encode(page.encode()).decode()}")
        while not (code := self._code_in(ask())):
            pass
        return code

    def _page(self, redirect_url: str) -> str:
        manifest = json.dumps(
            {**self._manifest, "redirect_url": redirect_url}, separators=(",", ":")
        )
        # Double quotes stay as they are, which keeps the address short.
        value = escape(manifest, quote=False).replace("'", "&#39;")
        return (
            f'{_HEAD}<form method="post" action="{escape(self._action)}">'
            f'<input type="hidden" name="manifest" value=\'{value}\'>'
            '<button style="font:inherit;padding:.6em" autofocus>Create the App on GitHub</button>'
            "</form>"
        )

    def _code_in(self, address: str) -> str | None:
        """Return the code in a redirect's address, if it has the `state` that we sent."""
        query = parse_qs(address.strip(" \t\r\n\"'<>").partition("?")[2].partition("#")[0])
        code, state = (query.get(name, [""])[0] for name in ("code", "state"))
        state_matches = secrets.compare_digest(state.encode(errors="replace"), self._state.encode())
        return code if state_matches and _CODE.fullmatch(code) else None


def redeem(api_url: str, code: str) -> Registered:
    """Exchange the code for the App's credentials. GitHub accepts a code only once."""
    if not _CODE.fullmatch(code):
        raise BadUsage("--code takes what follows `code=` in the address that GitHub led to.")
    headers = {"X-GitHub-Api-Version": API_VERSION, "User-Agent": "autoloop"}
    again = f"Within the hour, try `autoloop init --code {code}`."
    try:
        url = f"{api_url}/app-manifests/{code}/conversions"
        response = httpx.post(url, headers=headers, timeout=60)
    except httpx.HTTPError as error:
        raise Failure(f"GitHub gave no answer ({error}). {again}") from None
    if response.status_code == 404:
        raise Failure("The code is used or has expired. Delete that App, and run init again.")
    if response.status_code != 201:
        raise Failure(f"GitHub answered {response.status_code} when asked for the key. {again}")
    return Registered.model_validate_json(response.content)
