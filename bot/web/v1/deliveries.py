"""The routes with which an owner's or a viewer's key reads deliveries."""

import asyncio

from fastapi import APIRouter
from fastapi.responses import JSONResponse

from bot.features.delivery import views
from bot.features.delivery.projection import DELIVERIES
from bot.reports.why import explain
from bot.store.access import Access
from bot.store.store import Store
from bot.web.bodies import Rejected
from bot.web.v1 import models
from bot.web.v1.dependencies import AppContext, KeyAccess, PathNumber, parse_number, read_or_404

OPEN_SHOWN = 500
ENDED_SHOWN = 100
_NO_DELIVERY = "No delivery was requested there."


router = APIRouter()


@router.head("/v1/deliveries", include_in_schema=False)
@router.get("/v1/deliveries", response_model=models.Deliveries)
async def list_deliveries(context: AppContext, access: KeyAccess) -> JSONResponse:
    """List up to 500 open deliveries, then the latest 100 that are over. For viewers.

    In each part, the most recently changed comes first.
    """
    return JSONResponse({"deliveries": await asyncio.to_thread(_latest, context.store, access)})


@router.head("/v1/deliveries/{owner}/{repo}/{number}", include_in_schema=False)
@router.get("/v1/deliveries/{owner}/{repo}/{number}", response_model=models.Delivery)
async def get_delivery(
    context: AppContext, access: KeyAccess, owner: str, repo: str, number: PathNumber
) -> JSONResponse:
    """Get a pull request's latest delivery, as `autoloop why --json` prints it. For viewers."""
    subject = f"{owner}/{repo}#{parse_number(number, 'number')}"
    view = await read_or_404(lambda: explain(context.store, subject, access).view(), _NO_DELIVERY)
    if "steps" not in view:
        raise Rejected(404, _NO_DELIVERY)
    return JSONResponse(view)


def _latest(store: Store, access: Access) -> list[dict[str, object]]:
    readable = access.read.subjects(DELIVERIES.c.subject)
    deliveries = [
        delivery
        for open, limit in ((True, OPEN_SHOWN), (False, ENDED_SHOWN))
        for delivery in views.latest_deliveries(store, limit, DELIVERIES.c.open.is_(open), readable)
    ]
    return views.delivery_views(store, deliveries)
