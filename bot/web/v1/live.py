"""The route that says what runs where."""

import asyncio

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from bot.errors import Failure
from bot.features.delivery.running import running_in
from bot.reports.moments import past_moment
from bot.store.database import Unavailable
from bot.timestamps import iso
from bot.web.bodies import Rejected
from bot.web.v1 import models
from bot.web.v1.dependencies import OWNERS_ONLY, AppContext

router = APIRouter(dependencies=[OWNERS_ONLY])


@router.get("/v1/live", response_model=models.Live)
async def get_live(
    context: AppContext, place: str | None = None, at: str | None = None
) -> JSONResponse:
    """Get what runs on each target, as `autoloop live --json` prints it.

    `place` is `OWNER` or `OWNER/REPO`. `at` is a past time, or a duration ago such as `2h`.
    """
    now = context.clock()
    try:
        moment = None if at is None else past_moment(at, now)
    except ValueError as error:
        raise Rejected(400, f"`at` {error}") from None
    try:
        targets = await asyncio.to_thread(running_in, context.store, place, moment)
    except Unavailable:
        raise
    except Failure as unknown:
        raise Rejected(404, str(unknown)) from None
    return JSONResponse({"at": iso(now if moment is None else moment), "targets": targets})
