"""The service as a process: its log, its signals and its event loop."""

import asyncio
import gc
import logging
import signal
import socket

import uvloop

from bot.operating.logs import set_up_logging
from bot.runtime.service import Service
from bot.runtime.serving import listen, only_service, serving
from bot.settings.operator import load_operator

_SECONDS_TO_FINISH_EFFECTS = 4
"""With those for requests, under the ten that Docker waits before it kills."""

log = logging.getLogger(__name__)


def run_service(host: str, port: int) -> None:
    operator = load_operator()
    with only_service(operator), listen(host, port) as listener:
        service = Service(operator)
        set_up_logging(operator, service.scrub)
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
        for warning in service.operator.misspelt():
            log.warning("%s", warning)
        await stop.wait()
        log.info("Stopping. What is under way goes on after the next start.")
        await service.performers.wind_down(_SECONDS_TO_FINISH_EFFECTS)
