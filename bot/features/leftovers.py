"""Keeping the use of the disk bounded."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.features import Feature

if TYPE_CHECKING:
    from bot.runtime.service import Service


def _install(service: Service) -> None:
    from bot.operating.leftovers import prune_for_ever

    service.housework.append(prune_for_ever)


FEATURE = Feature(install=_install)
