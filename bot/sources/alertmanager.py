"""Prometheus Alertmanager's webhooks: an event for each alert that fires or is resolved."""

import json
from collections.abc import Iterator, Mapping

from bot.sources.protocol import Webhook, same


class Alertmanager:
    def is_genuine(self, webhook: Webhook, secret: str) -> bool:
        """It signs nothing, so the secret travels as `http_config.authorization.credentials`."""
        scheme, _, given = webhook.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and same(given, secret)

    def events(self, webhook: Webhook) -> Iterator[Mapping[str, object]]:
        for alert in json.loads(webhook.body)["alerts"]:
            labels, notes = alert.get("labels") or {}, alert.get("annotations") or {}
            which = alert.get("fingerprint") or json.dumps(labels, sort_keys=True)
            lines = {"since": alert.get("startsAt"), **labels, **notes}
            yield {
                # A group is sent whole at each change and each `repeat_interval`.
                "id": f"{which}/{alert.get('startsAt')}/{alert['status']}",
                "type": f"alert.{alert['status']}",
                "subject": labels.get("alertname"),
                "summary": notes.get("summary") or labels.get("alertname"),
                "detail": "\n".join(f"{name}: {value}" for name, value in lines.items()),
                "link": alert.get("generatorURL"),
            }
