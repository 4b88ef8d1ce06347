"""The service as a process: its log, its signals and its event loop."""

import asyncio
import gc
import logging
import signal
import socket

import uvloop

from bot.runtime.service import Service
from bot.runtime.serving import listen, only_service, serving
from bot.settings.operator import load_operator

log = logging.getLogger(__name__)


class _Scrubbed(logging.Formatter):
    def __init__(self, service: Service) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        return self._service.scrub(super().format(record))


def run_service(host: str, port: int) -> None:
    operator = load_operator()
    with only_service(operator), listen(host, port) as listener:
        service = Service(operator)
        handler = logging.StreamHandler()
        handler.setFormatter(_Scrubbed(service))
        logging.basicConfig(handlers=[handler], level=logging.WARNING)
        logging.getLogger("bot").setLevel(logging.INFO)
        uvloop.run(_serve(service, listener))


async def _serve(service: Service, listener: socket.socket) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with serving(service, listener):
        gc.freeze()  # Collections that walk all imported modules double the intake's p99.
        host, port = listener.getsockname()[:2]
        log.info("Listening on http://%s:%s", f"[{host}]" if ":" in host else host, port)
        if service.github is None:
            log.info("AUTOLOOP_APP_ID is not set, so the GitHub side is off.")
        elif not (service.operator.webhook_secret or service.operator.poll_seconds):
            log.warning("Set AUTOLOOP_WEBHOOK_SECRET or AUTOLOOP_POLL_SECONDS to hear from GitHub.")
        await stop.wait()
        log.info("Stopping. What is under way goes on after the next start.")
