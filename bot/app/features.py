"""The list of features. Importing it also makes every stored record and table known."""

from bot.admin import trial
from bot.context.feature import Feature
from bot.features import (
    ask,
    comments,
    delivery,
    missions,
    notifications,
    polling,
    repo_setup,
    rules,
    runs,
    shadow,
    triage,
)
from bot.reports import machines

# Only the web routes use these tables, but migrations and backups must know them too.
from bot.store import github_sessions, keys, sessions, signatures  # noqa: F401

FEATURES: tuple[Feature, ...] = (
    notifications.FEATURE,
    comments.FEATURE,
    runs.FEATURE,
    delivery.FEATURE,
    machines.FEATURE,
    missions.FEATURE,
    polling.FEATURE,
    rules.FEATURE,
    shadow.FEATURE,
    triage.FEATURE,
    trial.FEATURE,
    repo_setup.FEATURE,
    ask.FEATURE,
)
"""Followers and webhook listeners run in this order, and `status` shows its sections in it."""
