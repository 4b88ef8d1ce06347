import json
import sys

import pytest

from tests.needs import need_program


@pytest.fixture(autouse=True)
def shop(github):
    return github.create_repo("acme/shop")


def failures(installation, *arguments):
    printed = installation.cli("doctor", "--json", *arguments)
    failed = [each for each in json.loads(printed.out)["checks"] if each["state"] == "failed"]
    assert printed.status == (1 if failed else 0)
    return {each["check"]: each["text"] for each in failed}


def test_a_sound_installation_passes_every_check(github, installation):
    need_program("bwrap")
    del installation.env["AUTOLOOP_SANDBOX"]
    installation.rules(agents={"reviewer": {"use": "command", "command": [sys.executable]}})

    printed = installation.cli("doctor")

    lines = [line.split()[:2] for line in printed.out.splitlines()]
    assert (printed.status, {state for state, _ in lines}) == (0, {"ok"}), printed.out
    assert [check for _, check in lines] == [
        *("settings", "database", "git", "sandbox", "agents", "channels"),
        *("clock", "key", "permissions", "installed", "webhook", "sign-in"),
    ]


def test_without_an_app_it_points_to_init(installation):
    del installation.env["AUTOLOOP_APP_ID"]

    assert failures(installation) == {}
    assert "autoloop init" in failures(installation, "acme")["key"]


def test_a_refused_key_and_a_wrong_clock_are_both_told(github, installation):
    installation.env["AUTOLOOP_APP_ID"] = "1"
    github.clock.shift(600)

    found = failures(installation)

    assert "seconds behind GitHub's" in found["clock"]
    assert "AUTOLOOP_APP_ID" in found["key"]


def test_a_permission_is_first_added_to_the_app_and_then_accepted(github, installation):
    for held in (github.app.permissions, github.installation("acme").permissions):
        held["checks"] = "read"
    [text] = failures(installation).values()
    assert f"`checks: write`. Add that at {github.url}/settings/apps/autoloop/permissions" in text

    github.app.permissions["checks"] = "write"
    assert "acme, which has yet to accept `checks: write`" in failures(installation)["installed"]


@pytest.mark.parametrize(
    ("act", "told"), [("uninstall", "/installations/new"), ("suspend", "susp")]
)
def test_an_app_that_is_not_at_work_anywhere_fails(github, installation, act, told):
    getattr(github, act)("acme")

    assert told in failures(installation)["installed"]


def test_an_app_from_an_earlier_release_is_only_warned(github, autoloop, shop):
    for held in (github.app.permissions, github.installation("acme").permissions):
        held["merge_queues"] = held["actions"] = "read"
    github.app.events.remove("pull_request_review_comment")

    printed = autoloop.cli("doctor")

    warned = [line for line in printed.out.splitlines() if line.startswith("warn")]
    assert printed.status == 0
    assert any("`merge_queues: write`" in line for line in warned)
    assert any("`actions: write`" in line and "/permissions" in line for line in warned)
    assert any("pull_request_review_comment" in line for line in warned)

    github.app.permissions["actions"] = "write"
    assert "has yet to accept `actions: write`" in autoloop.cli("doctor").out


def test_with_neither_webhook_nor_polling_no_event_would_arrive(installation):
    del installation.env["AUTOLOOP_POLL_SECONDS"]

    assert "AUTOLOOP_POLL_SECONDS" in failures(installation)["webhook"]


def test_refused_webhooks_are_traced_to_the_secret_until_it_is_mended(github, autoloop, shop):
    secret, github.webhooks.secret = github.webhooks.secret, "another"
    github.app.events.remove("status")
    shop.open_issue(by="admin")
    autoloop.settle()

    found = failures(autoloop)
    assert "401. Make AUTOLOOP_WEBHOOK_SECRET" in found["webhook"]
    assert "doesn't hear status" in found["events"]

    github.webhooks.secret = secret
    shop.open_issue(by="admin")
    autoloop.settle()
    assert "webhook" not in failures(autoloop)


@pytest.mark.parametrize(
    ("agent", "fix"),
    [
        ({"use": "command", "command": ["no-such-program"]}, "Install it"),
        ({"use": "claude", "program": sys.executable, "passEnv": ["UNSET_KEY"]}, "Add UNSET_KEY"),
        ({"use": "codex", "program": sys.executable, "login": "/no/such/file"}, "Log in again"),
        ({"use": "clippy"}, "No plug-in"),
    ],
)
def test_an_agent_that_cannot_run_is_named_with_its_fix(installation, agent, fix):
    installation.rules(agents={"reviewer": agent})

    assert fix in failures(installation)["agents"]


def test_one_broken_part_hides_no_other(installation):
    (installation.home / "autoloop.db").write_text("not a database" * 100)
    (installation.home / "rules.json").write_text("{")
    installation.env |= {"PATH": "", "AUTOLOOP_SANDBOX": "bubblewrap"}

    assert set(failures(installation)) == {"settings", "database", "git", "sandbox"}


def test_a_channel_is_tried_only_on_request_and_its_address_stays_secret(github, installation):
    github.faults.answer("POST", "/hooks/", 403, times=None)
    installation.rules(
        channels={"team": {"use": "webhook", "url": f"{github.url}/hooks/hunter2-xyz"}}
    )
    assert failures(installation) == {}

    text = failures(installation, "--notify")["channels"]

    assert ("403" in text, "hunter2" in text) == (True, False)
    assert [each.method for each in github.requests].count("POST") == 1
    github.requests.clear()  # The channel is no part of GitHub's description.


def test_a_rules_folder_that_stayed_on_another_machine_is_named(installation):
    rule = {"name": "audit", "when": {"cron": "0 9 * * *"}, "to": "a", "cwd": "/no/such/folder"}
    installation.rules(agents={"a": {"use": "command", "command": [sys.executable]}}, rules=[rule])

    assert "audit works in /no/such/folder" in installation.cli("doctor").out


def test_an_older_app_is_told_how_to_let_people_sign_in(github, installation):
    def sign_in():
        checks = json.loads(installation.cli("doctor", "--json").out)["checks"]
        [found] = [each for each in checks if each["check"] == "sign-in"]
        return f"{found['state']}: {found['text']}"

    installation.env["AUTOLOOP_PUBLIC_URL"] = "https://example.com/bot"
    told = sign_in()
    assert told.startswith("warning")
    assert "https://example.com/bot/github-callback" in told
    assert f"{github.url}/settings/apps/autoloop " in told
    assert f"AUTOLOOP_CLIENT_ID={github.app.client_id} " in told

    installation.env |= {"AUTOLOOP_CLIENT_ID": "4242", "AUTOLOOP_CLIENT_SECRET": "mistyped"}
    assert sign_in().startswith("failed: AUTOLOOP_CLIENT_ID is not this App's")
    installation.env["AUTOLOOP_CLIENT_ID"] = github.app.client_id
    assert sign_in().startswith("failed: GitHub refused the sign-in (incorrect_client_credentials)")
    installation.env["AUTOLOOP_CLIENT_SECRET"] = github.app.client_secret
    assert sign_in().startswith("ok: GitHub accepts the client secret")
