"""Serves one request.

It applies injected faults, checks the rate limit, runs the route, handles ETags, and logs the
exchange.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate

from bot.demo.github import smart_http, website
from bot.demo.github.app import Token
from bot.demo.github.faults import Faults
from bot.demo.github.messages import Exchange, Refusal, Request, Response
from bot.demo.github.routes import run
from bot.demo.github.world import World

API_VERSION = "2022-11-28"
TOO_MANY_WRITES = (
    "You have exceeded a secondary rate limit and have been temporarily blocked from content "
    "creation. Please retry your request again later."
)


class Dispatcher:
    def __init__(self, world: World) -> None:
        self.world = world
        self.faults = Faults()
        self.exchanges: list[Exchange] = []
        self.crashes: list[Exception] = []

    def serve(self, request: Request) -> Response:
        exchange = Exchange(request.method, request.path, request.query, request.headers)
        exchange.token = self.world.app.tokens.get(request.credential)
        with suppress(ValueError):
            exchange.body = json.loads(request.content)
        try:
            response = self._with_faults(request, exchange)
        except Exception as crash:
            self.crashes.append(crash)
            response = Response(500, {"message": f"The simulator crashed: {crash!r}"})
        exchange.status = response.status
        exchange.response = None if isinstance(response.body, bytes) else response.body
        self.exchanges.append(exchange)
        date = {"Date": formatdate(self.world.clock.now(), usegmt=True)}
        return replace(response, headers=date | response.headers)

    def _with_faults(self, request: Request, exchange: Exchange) -> Response:
        fault = self.faults.strike(request, after=False)
        if not fault:
            with self.world.lock:
                response = self._answer(request, exchange)
            fault = self.faults.strike(request, after=True)
            if not fault:
                return response
        exchange.faulted = True
        return fault

    def _answer(self, request: Request, exchange: Exchange) -> Response:
        if exchange.git:
            return smart_http.serve(self.world, request)
        if page := website.serve(self.world, request):
            return page
        if (version := request.headers.get("x-github-api-version", API_VERSION)) != API_VERSION:
            return Refusal(400, f"The simulator knows {API_VERSION}, not {version}").response()
        if exchange.token:
            return self._metered(request, exchange, exchange.token)
        return self._conditional(request)

    def _metered(self, request: Request, exchange: Exchange, token: Token) -> Response:
        installation, free = token.installation, request.path == "/rate_limit"
        now = self.world.clock.now()
        installation.refill_if_due(now)
        if installation.used >= installation.rate_limit and not free:
            message = f"API rate limit exceeded for installation ID {installation.id}."
            response, exchange.limited = Refusal(403, message).response(), True
        elif exchange.write and not installation.take_write(now):
            # GitHub doesn't say which writes "generate content", so all of them count here.
            response, exchange.limited = Refusal(403, TOO_MANY_WRITES).response(), True
        else:
            response = self._conditional(request)
            exchange.counted = not free and response.status not in (304, 401)
            installation.used += exchange.counted
        for name, value in (installation.allowance() | {"resource": "core"}).items():
            response.headers[f"x-ratelimit-{name}"] = str(value)
        return response

    def _conditional(self, request: Request) -> Response:
        try:
            response = run(self.world, request)
        except Refusal as refusal:
            return refusal.response()
        if request.method == "GET" and response.status == 200:
            # As on GitHub, the same content has another tag under another token.
            digest = hashlib.sha256(request.credential.encode() + response.encode()).hexdigest()
            response.headers["ETag"] = f'W/"{digest}"'
            if digest in request.headers.get("if-none-match", ""):
                return Response(304, None, {"ETag": response.headers["ETag"]})
        return response
