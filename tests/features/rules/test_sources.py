"""Foreign webhooks, in the shapes that each service's documentation gives."""

import hmac
import json
from base64 import b64encode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.sources.limits import fit
from kernel.events import read_event
from kernel.fields import Fields
from kernel.text import TextBuffer

SECRET = "open-sesame-open-sesame"
PROJECT = {"path_with_namespace": "acme/shop", "web_url": "https://git.test/acme/shop"}
ALERT = {
    "status": "firing",
    "labels": {"alertname": "DiskFull", "instance": "db-1"},
    "annotations": {"summary": "The disk is 97% full"},
    "startsAt": "2030-01-01T00:00:00Z",
    "generatorURL": "http://prometheus.test/graph?g0.expr=up{job='db'}",
    "fingerprint": "1a2b",
}


def sentry_signs(body, secret=SECRET):
    return {"Sentry-Hook-Signature": hmac.digest(secret.encode(), body, "sha256").hex()}


PROOFS = {
    "gitlab": lambda body, secret=SECRET: {"X-Gitlab-Token": secret},
    "sentry": sentry_signs,
    "alertmanager": lambda body, secret=SECRET: {"Authorization": f"Bearer {secret}"},
}


@pytest.fixture
def shop(shop):
    shop.hub.env |= {
        "AUTOLOOP_SECRET_GITLAB": SECRET,
        "AGENT_AUTOLOOP_SECRET_SENTRY": SECRET,
        "AUTOLOOP_SECRET_ALERTMANAGER": SECRET,
        "AUTOLOOP_SECRET_NEW_GITLAB": f"whsec_{b64encode(b'k' * 32).decode()}",
    }
    shop.hub.restart()
    gitlabs = {"new-gitlab": {"adapter": "gitlab"}, "unset": {"adapter": "gitlab"}}
    shop.rules(sources={name: {"adapter": name} for name in PROOFS} | gitlabs)
    return shop


def deliver(shop, source, payload, **headers):
    body = json.dumps(payload).encode()
    return shop.hub.http(
        "POST", f"/v1/in/{source}", content=body, headers=PROOFS[source](body) | headers
    )


def received_events(shop, *fields):
    return [tuple(event[name] for name in fields) for event in shop.state["unrouted"]]


def test_only_a_proven_webhook_is_read(shop):
    def status(source, body, headers):
        return shop.hub.http("POST", f"/v1/in/{source}", content=body, headers=headers).status_code

    for source, proof in PROOFS.items():
        assert status(source, b"{}", {}) == status(source, b"{}", proof(b"{}", "wrong")) == 401
        for body in (b"{}", b"[]", b"null", b"nonsense", b'{"alerts": [7]}'):
            assert status(source, body, proof(body)) == 400
    assert status("sentry", b'{"action": "x"}', sentry_signs(b"{}")) == 401
    assert status("unset", b"{}", {"X-Gitlab-Token": ""}) == 401
    assert status("unknown", b"{}", {}) == 404
    assert shop.state["seq"] == 0


def test_gitlab(shop):
    issue = {"iid": 23, "title": "No checkout", "description": "x" * 9000, "action": "open"}
    payloads = [
        {"object_kind": "issue", "object_attributes": issue},
        {
            "object_kind": "note",
            "object_attributes": {"note": "Hm"},
            "merge_request": {"iid": 1, "title": "Fix"},
        },
        {
            "object_kind": "pipeline",
            "object_attributes": {"iid": 3, "ref": "main", "status": "failed"},
        },
        {"object_kind": "push", "ref": "refs/heads/main", "commits": [{"message": "Tidy"}]},
    ]
    for number, payload in [*enumerate(payloads), (0, payloads[0])]:
        response = deliver(
            shop, "gitlab", payload | {"project": PROJECT}, **{"Idempotency-Key": str(number)}
        )

    assert response.json()["events"][0]["duplicate"]
    assert received_events(shop, "type", "subject", "summary", "detail") == [
        ("issue.open", "acme/shop#23", "No checkout", "x" * 3999 + "…"),
        ("note", "acme/shop/merge_requests/1", "Fix", "Hm"),
        ("pipeline.failed", "acme/shop", "main", None),
        ("push", "acme/shop", "refs/heads/main", "Tidy"),
    ]


def test_gitlabs_signing_token_covers_the_id_and_the_body(shop):
    body = b'{"object_kind": "push"}'
    signature = b64encode(hmac.digest(b"k" * 32, b"7.1900000000." + body, "sha256")).decode()

    def status(id, body):
        headers = {"webhook-id": id, "webhook-timestamp": "1900000000"}
        headers["webhook-signature"] = f"v1,b2xk v1,{signature}"
        return shop.hub.http("POST", "/v1/in/new-gitlab", content=body, headers=headers).status_code

    assert [status("8", body), status("7", body + b" "), status("7", body)] == [401, 401, 200]


def test_sentry(shop):
    frames = [{"filename": "app.py", "lineno": 3, "function": "pay"}]
    exception = {
        "values": [{"type": "KeyError", "value": "'card'", "stacktrace": {"frames": frames}}]
    }
    error = {"issue_id": "11", "title": "KeyError", "exception": exception}
    metric = {
        "metric_alert": {"alert_rule": {"id": "7"}},
        "description_title": "Slow",
        "description_text": "p99",
    }
    for resource, action, data in [
        ("issue", "created", {"issue": {"id": "11", "title": "KeyError", "culprit": "pay"}}),
        ("event_alert", "triggered", {"event": error}),
        ("metric_alert", "critical", metric),
        ("installation", "created", {"installation": {}}),
    ]:
        headers = {"Sentry-Hook-Resource": resource, "Request-ID": resource}
        deliver(shop, "sentry", {"action": action, "data": data}, **headers).raise_for_status()

    assert received_events(shop, "type", "subject", "summary", "detail") == [
        ("issue.created", "issue/11", "KeyError", "pay"),
        ("event_alert.triggered", "issue/11", "KeyError", "KeyError: 'card'\n  app.py:3 in pay"),
        ("metric_alert.critical", "alert/7", "Slow", "p99"),
        ("installation.created", None, None, None),
    ]


def test_a_webhook_that_sentry_sends_again_counts_once(shop):
    for attempt, issue in enumerate(["11", "11", "12"]):
        headers = {"Sentry-Hook-Resource": "issue", "Request-ID": str(attempt)}
        payload = {"action": "created", "data": {"issue": {"id": issue}}}
        deliver(shop, "sentry", payload, **headers).raise_for_status()

    assert received_events(shop, "subject") == [("issue/11",), ("issue/12",)]


@pytest.mark.parametrize("names", [("磁盘已满", "内存不足"), ("a" + "x" * 100, "b" + "x" * 100)])
def test_names_that_a_subject_cannot_hold_stay_apart(shop, names):
    alerts = [ALERT | {"fingerprint": name, "labels": {"alertname": name}} for name in names]
    deliver(shop, "alertmanager", {"alerts": alerts}).raise_for_status()

    assert len(set(received_events(shop, "subject"))) == 2


def test_an_alert_counts_once_however_often_its_group_is_sent(shop):
    other = ALERT | {"fingerprint": "3c4d", "labels": {"alertname": "High load"}, "annotations": {}}
    for alerts in ([ALERT], [ALERT, other], [ALERT | {"status": "resolved"}, other]):
        deliver(shop, "alertmanager", {"version": "4", "alerts": alerts}).raise_for_status()

    assert received_events(shop, "type", "subject", "summary") == [
        ("alert.firing", "DiskFull", "The disk is 97% full"),
        ("alert.firing", "High-load", "High load"),
        ("alert.resolved", "DiskFull", "The disk is 97% full"),
    ]
    assert received_events(shop, "link")[0] == (
        "http://prometheus.test/graph?g0.expr=up%7Bjob=%27db%27%7D",
    )


@settings(max_examples=30)
@given(
    st.fixed_dictionaries(dict.fromkeys(("subject", "summary", "detail"), st.text() | st.none())),
    st.text(),
)
def test_whatever_a_service_writes_fits_an_event(fields, text):
    long = {name: value and value * 300 for name, value in fields.items()}
    given = long | {"id": f"x{text * 50}", "type": f"x{text * 50}", "link": f"https://{text}"}

    assert read_event(Fields(fit(given, str)), TextBuffer()).type.startswith("x")
