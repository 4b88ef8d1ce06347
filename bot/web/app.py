"""The HTTP application: every route but that of GitHub's webhooks."""

from fastapi import FastAPI, Request
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles

from bot.runtime.service import Service
from bot.store.database import Unavailable
from bot.web.bodies import Rejected, refusal
from bot.web.health import health_route
from bot.web.pages import STATIC


def create_app(service: Service) -> FastAPI:
    app = FastAPI(title="autoloop", docs_url=None, redoc_url=None, openapi_url=None)
    app.add_route("/healthz", health_route(service), ["GET"])
    app.mount("/static", StaticFiles(directory=STATIC))
    for router in service.routers:
        app.include_router(router)
    app.add_exception_handler(Rejected, _refuse)
    app.add_exception_handler(Unavailable, _refuse)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return refusal(error)
