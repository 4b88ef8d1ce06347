"""The list of HTTP routes."""

from fastapi import APIRouter

from bot.context.context import Context
from bot.web import v1
from bot.web.buttons import button_routes
from bot.web.dashboard.auth import auth_routes
from bot.web.dashboard.github_auth import github_auth_routes
from bot.web.dashboard.routes import page_routes
from bot.web.links import link_routes
from bot.web.metrics import metrics_router


def routers(context: Context) -> list[APIRouter]:
    return [
        v1.router(context),
        link_routes(context),
        button_routes(context),
        auth_routes(context),
        github_auth_routes(context),
        page_routes(context),
        metrics_router(context),
    ]
