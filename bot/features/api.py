"""The `/v1` routes, and the keys that open them."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from bot.features import Feature

if TYPE_CHECKING:
    from bot.runtime.service import Service

import_module("bot.store.keys")  # so that migrations and backups know its table


def _install(service: Service) -> None:
    from bot.web.v1 import router

    service.routers.append(router(service))


FEATURE = Feature(install=_install)
