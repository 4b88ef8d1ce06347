"""Metrics, the log of facts, and expiry."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.features import Feature

if TYPE_CHECKING:
    from bot.runtime.service import Service


def _install(service: Service) -> None:
    from bot.operating.expiry import expire_for_ever
    from bot.operating.logs import log_facts
    from bot.operating.metrics import count_facts, metrics_router

    service.inbox.on_commit += [count_facts, log_facts]
    service.routers.append(metrics_router(service))
    service.housework.append(expire_for_ever)


FEATURE = Feature(install=_install)
