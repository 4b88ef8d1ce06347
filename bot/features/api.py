"""The `/v1` routes, and the keys that open them."""

from importlib import import_module

from bot.features import Feature

import_module("bot.store.keys")  # so that migrations and backups know its table

FEATURE = Feature()
