"""`GET /healthz`."""

import asyncio
from collections.abc import Awaitable, Callable

from fastapi import Request
from fastapi.responses import JSONResponse, Response

from bot.runtime.service import Service


def health_route(service: Service) -> Callable[[Request], Awaitable[Response]]:
    async def health(request: Request) -> Response:
        await asyncio.to_thread(service.store.pauses)
        return JSONResponse({"status": "ok"})

    return health
