"""Signing in against a server that we didn't write: the GitHub service of npm's `emulate`."""

import json
import subprocess
from pathlib import Path

import httpx
import pytest

from bot.demo.github.app import App
from bot.github.sign_in import CodeRefused, redeem
from bot.web.dashboard.people import SECONDS_TRUSTED
from kernel.turn import Message
from pipeline.commands import DeliverCommand
from pipeline.comments.records import Commanded, Comment
from pipeline.places import Item, Repo, deliveries_stream
from pipeline.settings import Settings
from tests.needs import need, need_program
from tests.web.company import Browser

FOLDER = Path(__file__).parent / "emulate"
CLIENT = {"client_id": "Iv23emulated", "client_secret": "emulated-secret"}


@pytest.fixture
def emulate(hub):
    """Yield the API of an emulator that `hub` uses, as `admin`, who owns two repositories."""
    need((FOLDER / "node_modules").exists(), "emulate: npm ci --prefix tests/web/emulate")
    key = App().private_key
    app = {"app_id": 7, "slug": "autoloop", "name": "autoloop", "private_key": key}
    app["installations"] = [{"installation_id": 1, "account": "admin"}]
    seed = {
        "users": [{"login": "visitor"}],
        "repos": [{"owner": "admin", "name": name, "private": True} for name in ("shop", "vault")],
        "apps": [app],
        "oauth_apps": [
            CLIENT | {"name": "autoloop", "redirect_uris": [f"{hub.url}/github-callback"]}
        ],
    }
    command = [need_program("node"), FOLDER / "serve.mjs", json.dumps({"github": seed})]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as node:
        url = node.stdout.readline().strip().replace("localhost", "127.0.0.1")
        settings = CLIENT | {"app_id": "7", "private_key": key, "github_api_url": url}
        hub.env |= {f"AUTOLOOP_{name.upper()}": value for name, value in settings.items()}
        hub.restart()
        admin = {"Authorization": "Bearer test_token_admin"}
        with httpx.Client(base_url=url, headers=admin, trust_env=False) as api:
            yield api
        hub.stop()


def ask_to_deliver(hub, emulate, name):
    repo = Repo(emulate.get(f"/repos/{name}").json()["id"], name, 1)
    comment = Comment(Item(repo, 1), 1, "admin", hub.now(), True, "admin")
    command = Commanded(comment, DeliverCommand(None), Settings())
    hub.call(hub.context.submit([Message(deliveries_stream(repo.id), command)], "a test"))


def sign_in(hub, login):
    """Press the person's button on the emulator's page, and return our answer to the redirect."""
    browser = Browser(hub)
    asking = browser.http.get("/github-signin").next_request.url
    assert f'name="login" value="{login}"' in browser.http.get(asking).text
    form = {**asking.params, "login": login}
    back = browser.http.post(asking.join("/login/oauth/callback"), data=form)
    return browser, browser.http.get(back.headers["location"])


def test_a_person_signs_in_and_has_what_the_server_gives_them(hub, emulate):
    for name in ("admin/shop", "admin/vault"):
        ask_to_deliver(hub, emulate, name)

    def give(permission):
        role = {"permission": permission}
        emulate.put("/repos/admin/shop/collaborators/visitor", json=role).raise_for_status()
        hub.skip(SECONDS_TRUSTED)

    assert "none of autoloop" in sign_in(hub, "visitor")[1].text

    give("pull")
    visitor, _ = sign_in(hub, "visitor")
    shown = visitor.http.get("/deliveries").text
    assert "Signed in as visitor" in shown
    assert "admin/shop#1" in shown
    assert "vault" not in shown
    assert "Spent today" not in visitor.http.get("/").text
    assert visitor.post(delivery="admin/shop#1", do="stop").status_code == 403

    give("admin")
    assert "Spent today" in visitor.http.get("/").text

    emulate.delete("/repos/admin/shop/collaborators/visitor").raise_for_status()
    hub.skip(SECONDS_TRUSTED)
    assert "admin/shop" not in visitor.http.get("/deliveries").text


def test_a_wrong_secret_and_a_wrong_code_get_the_errors_that_the_doctor_tells_apart(hub, emulate):
    def error():
        with pytest.raises(CodeRefused) as refusal:
            hub.call(redeem(hub.operator(), f"{hub.url}/github-callback", "made-up", "made-up"))
        return refusal.value.error

    assert error() == "bad_verification_code"
    hub.env["AUTOLOOP_CLIENT_SECRET"] = "mistyped"
    assert error() == "incorrect_client_credentials"
