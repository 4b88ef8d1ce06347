"""Builds the HTTP application from the routes in `bot.web`."""

from fastapi import FastAPI, Request
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from bot.app.service import Service
from bot.store.database import Unavailable
from bot.web.bodies import Rejected, refusal
from bot.web.error_pages import error_page, is_for_a_person
from bot.web.health import health_endpoint
from bot.web.pages import STATIC


def create_app(service: Service) -> FastAPI:
    """Return every route except that of GitHub's webhooks, which goes past FastAPI."""
    app = FastAPI(title="autoloop", docs_url=None, redoc_url=None, openapi_url=None)
    app.add_route("/healthz", health_endpoint(service.context, service.pulses()), ["GET"])
    app.mount("/static", StaticFiles(directory=STATIC))
    for router in service.routers:
        app.include_router(router)
    app.add_exception_handler(Rejected, _refuse)
    app.add_exception_handler(Unavailable, _refuse)
    app.add_exception_handler(HTTPException, _refuse)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if is_for_a_person(request):
        return error_page(request, error)
    if isinstance(error, HTTPException):
        return await http_exception_handler(request, error)
    return refusal(error)
