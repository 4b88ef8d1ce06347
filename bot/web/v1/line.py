"""The route that says who is next to merge."""

import asyncio

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from bot.errors import Failure
from bot.reports.line import line_in
from bot.store.database import Unavailable
from bot.web.bodies import Rejected
from bot.web.v1 import models
from bot.web.v1.dependencies import OWNERS_ONLY, AppContext

router = APIRouter(dependencies=[OWNERS_ONLY])


@router.get("/v1/line", response_model=models.Line)
async def get_line(context: AppContext, place: str | None = None) -> JSONResponse:
    """Get each delivery under way in the order of its line, as `autoloop line --json` prints it.

    `place` is `OWNER` or `OWNER/REPO`.
    """
    try:
        entries = await asyncio.to_thread(line_in, context.store, place)
    except Unavailable:
        raise
    except Failure as unknown:
        raise Rejected(404, str(unknown)) from None
    return JSONResponse({"line": entries})
