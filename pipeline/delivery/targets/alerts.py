"""Alerts from the operator's sources, which can fail a soak."""

from fnmatch import fnmatchcase
from typing import Any

from kernel.records import Fact
from kernel.turn import Turn
from pipeline.delivery.state import Deliveries
from pipeline.delivery.targets.effects import SpreadAlert
from pipeline.delivery.targets.facts import AlertHeard
from pipeline.delivery.targets.schedule import observe
from pipeline.delivery.targets.state import Alert
from pipeline.rules.sources import EventTaken
from pipeline.settings import AlertSettings

FIRING = ("alert.firing", "metric_alert.critical", "event_alert.triggered")
"""The types of event that say that an alert has begun: Alertmanager's, and Sentry's two."""


def spread_alerts(turn: Turn[Any], fact: Fact) -> None:
    """Pass on each alert that a source's stream takes, whether or not a rule matches it."""
    if isinstance(fact, EventTaken) and fact.event.type in FIRING:
        turn.order(SpreadAlert(fact.source, fact.event, turn.now))


def take_alert(turn: Turn[Deliveries], alert: Alert) -> None:
    for target in turn.own.targets.values():
        wanted = target.settings.live.alerts if target.settings.live else None
        is_latest = target.alert is None or alert.began_at > target.alert.began_at
        if wanted and _matches(alert, wanted) and is_latest and turn.own.following(target.name):
            turn.record(None, AlertHeard(target.name, alert))
            observe(turn, target)


def _matches(alert: Alert, wanted: AlertSettings) -> bool:
    subjects = wanted.subjects or ("*",)
    is_named = any(fnmatchcase(alert.subject, pattern) for pattern in subjects)
    return alert.source == wanted.source and is_named
