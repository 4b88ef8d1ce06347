"""The other host, to which GitHub redirects a request for a job's log."""

import secrets

from bot.demo.github.clock import Clock
from bot.demo.github.messages import Request, Response
from bot.demo.github.server import Server

SECONDS_VALID = 60


class LogStorage:
    """Serves each log at an address that can't be guessed, for a minute. It starts on first use."""

    def __init__(self, clock: Clock) -> None:
        self.requests: list[Request] = []
        self._clock = clock
        self._logs: dict[str, tuple[bytes, float]] = {}
        self._server: Server | None = None

    def address_of(self, log: bytes) -> str:
        self._server = self._server or Server(self._serve)
        signature = secrets.token_hex(16)
        self._logs[signature] = log, self._clock.now() + SECONDS_VALID
        return f"{self._server.url}/job-logs.txt?sig={signature}"

    def close(self) -> None:
        if self._server:
            self._server.stop()

    def _serve(self, request: Request) -> Response:
        self.requests.append(request)
        log, expires_at = self._logs.get(request.query.get("sig", ""), (b"", 0))
        if self._clock.now() > expires_at:
            return Response(403, b"AuthenticationFailed", {"Content-Type": "text/plain"})
        return Response(200, log, {"Content-Type": "text/plain"})
