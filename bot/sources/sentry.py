"""The webhooks of Sentry's integration platform."""

import hmac
import json
from collections.abc import Iterator, Mapping
from hashlib import sha256

from bot.sources.protocol import Webhook, dig, same

_FRAMES_SHOWN = 15


class Sentry:
    def is_genuine(self, webhook: Webhook, secret: str) -> bool:
        expected = hmac.digest(secret.encode(), webhook.body, "sha256").hex()
        return same(webhook.headers.get("sentry-hook-signature", ""), expected)

    def events(self, webhook: Webhook) -> Iterator[Mapping[str, object]]:
        payload, resource = json.loads(webhook.body), webhook.headers["sentry-hook-resource"]
        data = payload.get("data") or {}
        item = data.get("issue") or data.get("event") or data.get("error") or data
        issue = dig(data, "issue", "id") or item.get("issue_id")
        alert = dig(data, "metric_alert", "alert_rule", "id")
        lines = (item.get(key) for key in ("description_text", "comment", "culprit"))
        # Each attempt to send has a new `Request-ID`, so the content tells a retry from news.
        event_id = item.get("event_id")
        content = [event_id, data.get("triggered_rule")] if event_id else payload
        yield {
            "id": sha256(json.dumps([resource, content], sort_keys=True).encode()).hexdigest(),
            "type": f"{resource}.{payload['action']}",
            "subject": f"issue/{issue}" if issue else alert and f"alert/{alert}",
            "summary": item.get("title") or item.get("description_title"),
            "detail": "\n".join(map(str, filter(None, (*lines, *_stack(item))))),
            "link": item.get("web_url") or item.get("permalink"),
        }


def _stack(event: object) -> Iterator[str]:
    """Yield the lines of a stack trace, innermost frame first, since a long text loses its end."""
    for exception in reversed(dig(event, "exception", "values") or ()):
        yield f"{dig(exception, 'type')}: {dig(exception, 'value')}"
        for frame in (dig(exception, "stacktrace", "frames") or ())[::-1][:_FRAMES_SHOWN]:
            yield f"  {dig(frame, 'filename')}:{dig(frame, 'lineno')} in {dig(frame, 'function')}"
