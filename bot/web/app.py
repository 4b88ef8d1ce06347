"""The HTTP application."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from bot.runtime.service import Service
from bot.store.database import Unavailable
from bot.web.bodies import Rejected
from bot.web.health import health_route
from bot.web.pages import STATIC
from bot.web.webhooks import webhook_route


def create_app(service: Service) -> FastAPI:
    app = FastAPI(title="autoloop", docs_url=None, redoc_url=None, openapi_url=None)
    # Plain routes: FastAPI's handling of parameters would cost a quarter of the intake's speed.
    app.add_route("/webhooks/github", webhook_route(service), ["POST"])
    app.add_route("/healthz", health_route(service), ["GET"])
    app.mount("/static", StaticFiles(directory=STATIC))
    for router in service.routers:
        app.include_router(router)
    app.add_exception_handler(Rejected, _refuse)
    app.add_exception_handler(Unavailable, _refuse)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, Rejected):
        return JSONResponse({"error": str(error)}, error.status)
    return JSONResponse({"error": "The database can't be used, so nothing was stored."}, 503)
