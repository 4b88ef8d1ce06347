"""Which cards go where, and what happens while a channel is down."""

import threading
from contextlib import closing

from tests.channels.team import question
from tests.features.delivery.shop import Shop, Site
from tests.scripted import ScriptedAgent, receipt

HOUR = 3600


def titles(chat, path):
    return [card["title"] for card in chat.at(path)]


def test_a_rules_cards_go_to_its_channels_and_others_to_the_default_ones(hub, team, chat):
    channels = {name: team.webhook(f"/{name}") for name in ("ops", "everyone", "unused")}
    team.use_channels(channels, {"channels": ["ops"]}, defaultChannels=["everyone"])

    team.is_asked(question("First?"), question("Second?"), notice=[{"title": "FYI", "fyi": True}])
    (hub.home / "rules.json").write_text("{broken")
    hub.until(lambda: chat.at("/everyone"))

    assert titles(chat, "/ops") == ["FYI", "First?", "Second?"]
    assert titles(chat, "/everyone") == ["rules.json can't be used"]
    assert titles(chat, "/unused") == []
    assert "Q2 was sent to ops." in hub.cli("why", "Q2").out


def test_a_channel_that_is_down_gets_the_card_later_even_across_a_restart(hub, team, chat):
    team.use_channels({"ops": team.webhook("/ops"), "other": team.webhook("/other")})
    chat.answers["/ops"] = 503, "down"

    team.is_asked()
    hub.jump(HOUR)

    assert len(chat.at("/other")) == 1
    assert [row["channel"] for row in hub.cli("status", "--json").json["channels"]] == ["ops"]

    hub.stop()
    chat.answers.clear()
    chat.received.clear()
    hub.start().wait(HOUR)

    assert [each.path for each in chat.received] == ["/ops"]
    assert hub.cli("status", "--json").json["channels"] == []


def test_a_channel_that_hangs_holds_up_neither_the_others_nor_the_work(hub, team, chat):
    team.use_channels({"stuck": team.webhook("/stuck"), "ops": team.webhook("/ops")})
    chat.answers["/stuck"] = hanging = threading.Event()
    team.agent.says(receipt(ask=[question()])).says("Done.")

    team.alert()
    hub.until(lambda: chat.at("/ops") and chat.at("/stuck"))
    hub.http("POST", team.link, data={"choice": "0"})
    hub.until(lambda: len(team.agent.given) == 2)

    assert "sent to stuck" not in hub.cli("why", "Q1").out
    hanging.set()


def test_a_question_that_was_answered_meanwhile_is_not_sent(hub, team, chat):
    chat.answers["/ops"] = 503, "down"
    team.is_asked()

    hub.cli("answer", "Q1", "1")
    hub.settle()
    chat.received.clear()
    hub.wait(HOUR)

    assert chat.received == []


def test_a_channel_that_asks_for_a_pause_gets_no_card_until_then(hub, team, chat):
    chat.answers["/ops"] = 429, "rate_limited"
    team.is_asked(question("First?"), question("Second?"), question("Third?"))
    chat.answers.clear()
    hub.wait(200)
    assert titles(chat, "/ops") == ["First?"]

    hub.wait(110)
    assert titles(chat, "/ops") == ["First?", "First?", "Second?", "Third?"]


def test_a_deleted_webhook_is_given_up_at_once_which_is_told_and_causes_no_loop(hub, team, chat):
    team.use_channels({"dead": team.webhook("/dead/s3cret"), "ops": team.webhook("/ops")})
    chat.answers["/dead/s3cret"] = 404, "no_service"

    team.is_asked()
    hub.wait(HOUR)

    assert titles(chat, "/dead/s3cret").count("Free some space?") == 1
    _, alarm = chat.at("/ops")
    assert "channels/dead" in alarm["title"]
    assert alarm["text"] == '127.0.0.1 answered 404: "no_service"'
    assert hub.cli("status", "--json").json["channels"] == []


def test_with_links_off_or_no_public_address_a_card_has_only_the_command(hub, team, chat):
    team.use_channels({"ops": team.webhook("/ops", links=False)})
    team.agent.says(receipt(ask=[question()]))
    team.alert()
    hub.settle()
    del hub.env["AUTOLOOP_PUBLIC_URL"]
    hub.restart()
    team.use_channels({"ops": team.webhook("/ops", links=True)})
    team.alert()
    hub.settle()

    assert [card["link"] for card in chat.at("/ops")] == [None, None]
    assert chat.at("/ops")[0]["command"] == "autoloop answer Q1 1"


def asked_on_github(github, autoloop, chat, folder):
    agent = ScriptedAgent(folder / "triager")
    agent.says(receipt(ask=[question()])).says(receipt(triage={"labels": []}))
    channels = {"ops": {"use": "webhook", "url": f"{chat.url}/ops"}}
    autoloop.rules(agents={"triager": agent.settings}, channels=channels)
    files = {".github/autoloop.yml": "issues: {triage: {agent: triager}}"}
    shop = github.create_repo("acme/shop", writers=["maintainer"], files=files)
    issue = shop.open_issue(by="maintainer")
    [card] = autoloop.until(lambda: chat.at("/ops"))
    autoloop.settle()
    return issue, card


def test_with_no_public_address_a_question_links_to_its_comment(github, autoloop, chat, tmp_path):
    issue, card = asked_on_github(github, autoloop, chat, tmp_path)

    [comment] = issue.app_comments
    assert card["subject"] == "acme/shop#1"
    assert card["link"].endswith(f"#issuecomment-{comment.id}")


def test_an_answer_by_link_shows_on_github_and_the_link_never_does(
    github, autoloop, chat, tmp_path
):
    autoloop.env["AUTOLOOP_PUBLIC_URL"] = autoloop.url
    autoloop.restart()
    issue, card = asked_on_github(github, autoloop, chat, tmp_path)
    assert "/c/" not in issue.app_comments[0].body

    autoloop.http("POST", card["link"].removeprefix(autoloop.url), data={"choice": "1"})
    autoloop.settle()

    assert "Answered by someone in ops (by link)" in issue.app_comments[0].body


def test_a_stopped_line_and_a_long_block_reach_the_default_channels(github, autoloop, chat):
    autoloop.rules(channels={"ops": {"use": "webhook", "url": f"{chat.url}/ops"}})
    with closing(Site()) as site:
        shop = Shop(github, autoloop, site)
        shop.deploys()
        shop.green()
        shop.labelled().check("test", "failure")

        shop.repo.deploy(shop.repo.head, "failure")
        autoloop.wait(20)
        autoloop.jump(30 * HOUR)

    stopped, blocked = chat.at("/ops")
    assert (stopped["subject"], stopped["approval"]) == ("acme/shop#1", True)
    assert (blocked["kind"], blocked["link"]) == ("notice", f"{github.url}/acme/shop/issues/2")
