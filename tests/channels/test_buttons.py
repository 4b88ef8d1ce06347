"""Answering in place, on Slack and on Feishu."""

import hashlib
import json
import threading
import time
from base64 import b64encode
from unittest import mock
from urllib.parse import urlencode

import httpx
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7
from slack_sdk.signature import SignatureVerifier

from tests.channels.team import question

KEY = "the app's own key"


class Slack:
    def __init__(self, team):
        self._hub, self._chat = team.hub, team.chat
        self.settings = {"use": "slack", "url": f"{self._chat.url}/slack", "secret": KEY}

    @property
    def buttons(self):
        elements = self._chat.at("/slack")[0]["blocks"][-1]["elements"]
        return [each for each in elements if "value" in each]

    def press(self, index, user, key=KEY, age=0):
        """Return the status, the message's replacement, and the reply that only the user sees."""
        payload = {
            "type": "block_actions",
            "user": {"id": user, "username": "maintainer"},
            "actions": [self.buttons[index]],
            "response_url": f"{self._chat.url}/reply",
        }
        body, stamp = urlencode({"payload": json.dumps(payload)}), str(int(time.time() - age))
        signature = SignatureVerifier(key).generate_signature(timestamp=stamp, body=body)
        headers = {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": signature}
        status = self._hub.http("POST", "/chat/slack", content=body, headers=headers).status_code
        reply = self._hub.until(lambda: self._chat.at("/reply"))[-1] if status == 200 else {}
        return status, reply.get("replace_original") and reply, reply.get("response_type") and reply


class Feishu:
    def __init__(self, team):
        self._hub, self._chat = team.hub, team.chat
        app = {"appId": "cli_1", "secret": "app secret", "chat": "oc_1", "token": KEY}
        self.settings = {"use": "feishu", "url": self._chat.url, **app}

    @property
    def buttons(self):
        card = json.loads(self._chat.at("/open-apis/im/v1/messages")[0]["content"])
        return [each for each in card["elements"][-1]["actions"] if "value" in each]

    def call(self, message, key=KEY, signed=True):
        padder, start = PKCS7(128).padder(), b"0123456789abcdef"
        padded = padder.update(json.dumps(message).encode()) + padder.finalize()
        cipher = Cipher(algorithms.AES(hashlib.sha256(key.encode()).digest()), modes.CBC(start))
        secret = b64encode(start + cipher.encryptor().update(padded)).decode()
        body = json.dumps({"encrypt": secret})
        headers = {
            "X-Lark-Request-Timestamp": "1700000000",
            "X-Lark-Request-Nonce": "42",
            "X-Lark-Signature": hashlib.sha256(f"170000000042{key}{body}".encode()).hexdigest(),
        }
        return self._hub.http("POST", "/chat/feishu", content=body, headers=signed and headers)

    def press(self, index, user, **how):
        action = {"tag": "button", "value": self.buttons[index]["value"]}
        event = {"operator": {"open_id": user}, "action": action}
        header = {"event_type": "card.action.trigger"}
        response = self.call({"schema": "2.0", "header": header, "event": event}, **how)
        return response.status_code, response.json().get("card"), response.json().get("toast")


@pytest.fixture(params=[Slack, Feishu])
def app(request, team):
    return installed(request.param, team)


def installed(kind, team):
    app = kind(team)
    team.use_channels({"ops": app.settings | {"answerers": ["U1"]}})
    return app


def test_an_answerer_approves_in_place_and_the_message_shows_it(team, app):
    team.is_asked(question(approval=True))

    status, replacement, private = app.press(1, "U1")

    assert (status, private) == (200, None)
    assert "in ops: Grow the disk" in json.dumps(replacement)
    assert '"button"' not in json.dumps(replacement)
    [answer] = team.answers
    assert (answer["chosen"], "U1" in answer["by"]) == ("Grow the disk", True)


def test_slack_gets_its_response_while_updating_the_message_still_hangs(hub, team, chat):
    app = installed(Slack, team)
    team.is_asked()
    chat.answers["/reply"] = hanging = threading.Event()
    with mock.patch("bot.web.buttons.client", return_value=httpx.AsyncClient(timeout=None)):
        assert app.press(1, "U1")[0] == 200
    hanging.set()

    assert [answer["choice"] for answer in team.answers] == [1]


def test_a_late_press_shows_the_answer_that_won(hub, team, app):
    team.is_asked()
    hub.cli("answer", "Q1", "1")

    _, replacement, _ = app.press(1, "U1")

    assert "(command line): Prune the logs" in json.dumps(replacement)
    assert [answer["choice"] for answer in team.answers] == [0]


def test_a_forged_press_is_refused_and_a_stranger_is_told_their_id(hub, team, app):
    team.is_asked()

    assert app.press(0, "U1", key="another key")[0] == 401
    assert app.press(0, "U1", **{"age": 600} if type(app) is Slack else {"signed": None})[0] == 401
    for body in (b"", b"\xff", b"[]", b'{"encrypt": 1}', b'{"encrypt": "AAAA"}'):
        assert hub.http("POST", f"/chat/{app.settings['use']}", content=body).status_code == 401
    assert hub.http("POST", "/chat/discord").status_code == 404
    assert team.answers == []

    _, replacement, private = app.press(0, "U2")

    assert not replacement
    assert "Your id is U2." in json.dumps(private)
    assert team.answers == []


def test_an_answerer_of_another_channel_of_the_same_app_does_not_count(team, app):
    channels = {"lobby": {"answerers": ["U2"]}, "ops": {"answerers": ["U1"]}}
    team.use_channels(
        {n: app.settings | each for n, each in channels.items()}, {"channels": ["ops"]}
    )
    team.is_asked()

    app.press(0, "U2")
    app.press(1, "U1")

    assert [answer["choice"] for answer in team.answers] == [1]


def test_with_no_answerers_there_are_no_buttons(team, app):
    team.use_channels({"ops": app.settings})
    team.is_asked()

    assert app.buttons == []


def test_an_approval_that_is_too_long_to_show_has_no_buttons(team, app):
    team.is_asked(question(approval=True, text="echo fine; " * 300 + "rm -r data"))

    assert app.buttons == []


def test_a_feishu_app_signs_in_to_post_and_answers_the_check_of_its_address(team, chat):
    app = installed(Feishu, team)
    team.is_asked()

    response = app.call({"type": "url_verification", "challenge": "c-1"}, signed=None)

    assert response.json() == {"challenge": "c-1"}
    login, message = chat.received
    assert login.json == {"app_id": "cli_1", "app_secret": "app secret"}
    assert message.headers["authorization"] == "Bearer t-granted"
    assert (message.query, message.json["receive_id"]) == ({"receive_id_type": "chat_id"}, "oc_1")
