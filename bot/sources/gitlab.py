"""GitLab's project, group and system webhooks."""

import hmac
import json
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from hashlib import sha256

from bot.sources.protocol import Webhook, dig, same

_SIGNING = "whsec_"
_SIGNS = {"issue": "#", "work_item": "#", "merge_request": "/merge_requests/"}


class GitLab:
    def is_genuine(self, webhook: Webhook, secret: str) -> bool:
        """A secret token is sent as it is. A signing token signs as Standard Webhooks do."""
        headers = webhook.headers
        if not secret.startswith(_SIGNING):
            return same(headers.get("x-gitlab-token", ""), secret)
        key = b64decode(secret.removeprefix(_SIGNING), validate=True)
        # The id is signed and counts once, so an old timestamp can do no harm.
        start = f"{headers.get('webhook-id', '')}.{headers.get('webhook-timestamp', '')}."
        right = b64encode(hmac.digest(key, start.encode() + webhook.body, "sha256")).decode()
        given = headers.get("webhook-signature", "").split()
        return bool(key) and any(same(each, f"v1,{right}") for each in given)

    def events(self, webhook: Webhook) -> Iterator[Mapping[str, object]]:
        payload, headers = json.loads(webhook.body), webhook.headers
        kind = payload.get("object_kind") or payload["event_name"]
        thing = payload.get("object_attributes") or payload
        what = thing.get("action") or thing.get("status") or thing.get("build_status")
        commits = "\n".join(str(dig(each, "message")) for each in payload.get("commits") or ())
        # A comment is about the issue or merge request that stands beside it.
        about = next((name for name in _SIGNS if name == kind or payload.get(name)), None)
        item = thing if about == kind else payload.get(about or "")
        number = f"{_SIGNS[about]}{item['iid']}" if about and dig(item, "iid") else ""
        sent_once = headers.get("webhook-id") or headers.get("idempotency-key")
        yield {
            "id": sent_once or sha256(webhook.body).hexdigest(),
            "type": f"{kind}.{what}" if what else kind,
            "subject": f"{dig(payload, 'project', 'path_with_namespace') or ''}{number}",
            "summary": dig(item, "title") or thing.get("title") or thing.get("ref"),
            "detail": thing.get("note") or thing.get("description") or commits,
            "link": thing.get("url") or dig(payload, "project", "web_url"),
        }
