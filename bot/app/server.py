"""`autoloop up`: the service behind its HTTP server, until it is told to stop."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import uvicorn

from bot.app.connections import IncompleteRequests, protocol_for
from bot.app.http import create_app
from bot.app.service import Service
from bot.errors import Failure
from bot.web.webhooks import with_webhook_route

_SECONDS_TO_FINISH_REQUESTS = 5


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, incomplete: IncompleteRequests) -> None:
        super().__init__(config)
        self._incomplete = incomplete

    async def on_tick(self, counter: int) -> bool:
        self._incomplete.close_overdue()
        return await super().on_tick(counter)

    def capture_signals(self) -> Any:
        return nullcontext()  # uvicorn would raise the signal again before our loops have ended


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise Failure(f"Can't listen on {host}:{port}: {cause}. Choose another --port.") from None


@asynccontextmanager
async def serving(service: Service, listener: socket.socket) -> AsyncIterator[None]:
    app = create_app(service)
    # An endless response, such as an event stream, reads this flag to learn when to stop.
    app.state.stopping = False
    incomplete = IncompleteRequests()
    config = uvicorn.Config(
        with_webhook_route(app, service.context, service.wiring.listeners, service.named_commits),
        http=protocol_for(incomplete),
        lifespan="off",
        log_config=None,
        access_log=False,  # a card's link is a credential
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH_REQUESTS,
    )
    server = _Server(config, incomplete)
    async with service.run():
        task = asyncio.create_task(server.serve([listener]))
        try:
            yield
        finally:
            server.should_exit = app.state.stopping = True
            await task
