"""The dashboard."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from bot.features import Feature

if TYPE_CHECKING:
    from bot.runtime.service import Service

import_module("bot.store.visits")  # so that migrations and backups know its table


def _install(service: Service) -> None:
    from bot.web.dashboard.door import door_routes
    from bot.web.dashboard.routes import page_routes

    service.routers += [door_routes(service), page_routes(service)]


FEATURE = Feature(install=_install)
