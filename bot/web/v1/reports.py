"""The routes that report on some repositories: the line, what is live, and a period's figures."""

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from bot.features.delivery.running import running_in
from bot.reports import figures
from bot.reports.line import line_in
from bot.reports.moments import past_moment, period
from bot.timestamps import iso
from bot.web.bodies import Rejected
from bot.web.v1 import models
from bot.web.v1.dependencies import AppContext, KeyAccess, read_or_404

router = APIRouter()


@router.get("/v1/line", response_model=models.Line)
async def get_line(
    context: AppContext, access: KeyAccess, place: str | None = None
) -> JSONResponse:
    """Get each delivery under way in the order of its line, as `autoloop line --json` prints it.

    `place` is `OWNER` or `OWNER/REPO`.
    """
    return JSONResponse(
        {"line": await read_or_404(lambda: line_in(context.store, place, access.read))}
    )


@router.get("/v1/live", response_model=models.Live)
async def get_live(
    context: AppContext, access: KeyAccess, place: str | None = None, at: str | None = None
) -> JSONResponse:
    """Get what runs on each target, as `autoloop live --json` prints it.

    `place` is `OWNER` or `OWNER/REPO`. `at` is a past time, or a duration ago such as `2h`.
    """
    now = context.clock()
    try:
        moment = None if at is None else past_moment(at, now)
    except ValueError as error:
        raise Rejected(400, f"`at` {error}") from None
    targets = await read_or_404(lambda: running_in(context.store, place, moment, access.read))
    return JSONResponse({"at": iso(now if moment is None else moment), "targets": targets})


@router.get("/v1/report", response_model=models.Report)
async def get_report(
    context: AppContext,
    access: KeyAccess,
    place: str | None = None,
    since: str = "90d",
    until: str | None = None,
) -> JSONResponse:
    """Get the figures of a period, as `autoloop report --json` prints them.

    `place` is `OWNER` or `OWNER/REPO`. `since` and `until` are times, or durations ago.
    """
    try:
        start, end = period(since, until, context.clock())
    except ValueError as error:
        raise Rejected(400, str(error)) from None
    selection = figures.Selection(since=start, until=end, place=place, access=access)
    return JSONResponse(await read_or_404(lambda: figures.report(context.store, selection)))
