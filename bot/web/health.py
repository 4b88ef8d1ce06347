"""`GET /healthz` answers 200 while the service works, or 503 naming the part that is stuck."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping

from fastapi import Request
from fastapi.responses import JSONResponse, Response

from bot.context.context import Context
from bot.runtime.pulse import Pulse
from bot.workspace.space import shortage

SECONDS_TO_ANSWER = 8
"""GitHub gives up on a webhook after ten seconds, and a webhook needs the store's writer."""
SECONDS_WITHOUT_A_STEP = 60


def health_endpoint(
    context: Context, loops: Mapping[str, Pulse]
) -> Callable[[Request], Awaitable[Response]]:
    async def health(request: Request) -> Response:
        if problem := await _problem(context, loops):
            return JSONResponse({"status": "stuck", "error": problem}, 503)
        return JSONResponse({"status": "ok"})

    return health


async def _problem(context: Context, loops: Mapping[str, Pulse]) -> str | None:
    try:
        async with asyncio.timeout(SECONDS_TO_ANSWER):
            await asyncio.to_thread(context.store.pauses)
            await context.inbox.write(lambda: None)
    except TimeoutError:
        return f"The store has not answered for {SECONDS_TO_ANSWER:g} seconds."
    for job, pulse in loops.items():
        if (silence := pulse.silence()) > SECONDS_WITHOUT_A_STEP:
            return f"The loop that {job} has not turned for {silence:.0f} seconds."
    return shortage(context.operator.home)
