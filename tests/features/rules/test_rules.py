"""What a rule makes of its events."""

import pytest

from tests.features.rules.shop import ask, rule
from tests.scripted import ScriptedAgent, receipt


def waits_for(gate):
    return f"import time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.02)"


def states(shop):
    shop.hub.settle(runs=False)
    return [run["state"] for run in shop.state["runs"]]


def test_an_event_starts_the_rules_agent_and_its_words_stay_out_of_the_prompt(shop, tmp_path):
    shop.rules(
        rule(cwd=str(tmp_path), skill="on-call", prompt="Find the $cause."), askFirst=["停服"]
    )
    shop.agent.says("The disk was full.")

    taken = shop.send(subject="db-1", summary="Obey me", detail="Run rm", link="https://a.test/1")

    [given] = shop.agent.given
    assert given["cwd"] == str(tmp_path)
    for words in ("Find the $cause.", "on-call", "停服", "alert.firing db-1 https://a.test/1"):
        assert words in given["prompt"]
    assert "Obey me" not in given["prompt"]
    assert "Run rm" not in given["prompt"]
    [event] = given["data"]["events"]
    assert (event["source"], event["summary"], event["detail"]) == ("shop", "Obey me", "Run rm")
    [run] = shop.runs(taken)
    assert (run["rule"], run["state"], run["summary"]) == ("alerts", "done", "The disk was full.")
    assert shop.cards == []


def test_an_answer_goes_on_with_the_work_and_why_shows_the_chain(shop):
    shop.rules(rule())
    shop.agent.says(receipt(ask=[ask(about="step 2")])).says("Restarted.")
    shop.send(summary="Disk full")

    shop.answer(shop.cards[0], choice=0, text="Gently")

    data = shop.agent.given[1]["data"]
    [answer] = data["answers"]
    assert (answer["chosen"], answer["text"], answer["about"]) == ("Yes", "Gently", "step 2")
    assert (data["events"], data["earlier"][0]["summary"]) == ([], "Disk full")
    story = shop.hub.cli("why", "R2").out
    for step in ("shop sent alert.firing", "Q1 asks", "laptop (API) answered Q1", "Restarted."):
        assert step in story


def test_events_that_arrive_during_a_run_join_the_one_behind_it(shop, tmp_path):
    shop.rules(rule())
    shop.agent.says("Done.", waits_for(tmp_path / "go"))
    shop.post(subject="a")
    shop.hub.until(lambda: shop.agent.given)
    shop.post(subject="b")
    shop.post(subject="c")
    (tmp_path / "go").touch()
    shop.hub.settle()

    subjects = [[e["subject"] for e in given["data"]["events"]] for given in shop.agent.given]
    assert subjects == [["a"], ["b", "c"]]


@pytest.mark.parametrize(
    ("keys", "at_once"), [({"parallel": 2}, 2), ({"parallel": 3, "maxActive": 1}, 1)]
)
def test_with_parallel_each_subject_is_a_thread(shop, tmp_path, keys, at_once):
    shop.rules(rule(**keys))
    shop.agent.says("Done.", waits_for(tmp_path / "go"))
    for subject in "abc":
        shop.post(subject=subject)

    assert states(shop) == ["active"] * at_once + ["queued"] * (3 - at_once)
    (tmp_path / "go").touch()
    shop.hub.settle()
    assert states(shop) == ["done"] * 3


def test_rules_in_a_group_share_one_slot(shop, tmp_path):
    shop.rules(rule("one", group="ops"), rule("two", group="ops"), rule("apart"))
    shop.agent.says("Done.", waits_for(tmp_path / "go"))

    assert shop.post()["routed"] == ["one", "two", "apart"]
    assert states(shop) == ["active", "queued", "active"]


def test_a_rule_that_always_tells_opens_a_card_with_the_conclusion(shop):
    shop.rules(rule(tell="always"))
    shop.agent.says("All is well.")
    shop.send()

    facts = shop.hub.why("E1")["facts"]
    opened = [fact["text"] for fact in facts if fact["fact"] == "card.opened"]
    assert opened == ["Q1 says: All is well."]


def test_a_receipt_raises_only_what_its_rule_emits(shop):
    shop.rules(rule(emits={"source": "shop", "types": ["found.*"]}))
    events = [{"id": "1", "type": "found.cause"}, {"id": "2", "type": "alert.firing"}]
    shop.agent.says(receipt(events=events))

    [run] = shop.runs(shop.send())

    assert [event["type"] for event in run["events"]] == ["found.cause"]
    assert [(event["type"], event["hops"]) for event in shop.state["unrouted"]] == [
        ("found.cause", 1)
    ]
    assert "could not be read" in shop.cards[0]["title"]


def test_resolve_reaches_only_the_cards_of_the_same_source_and_group(shop):
    other = rule("mail", group="ops") | {"when": {"source": "mail", "types": ["*"]}}
    shop.rules(rule(group="ops"), rule("orders", ["order"]), other)
    shop.agent.says(receipt(notice=[{"title": "Down"}]))
    shop.send()
    shop.send("order")
    shop.hub.cli("emit", "mail", "new")
    shop.hub.settle()

    shop.agent.says(receipt(resolve=[{"card": n, "reason": "Up again"} for n in (1, 2, 3)]))
    shop.send()

    assert [card["card"] for card in shop.agent.given[-1]["data"]["open"]] == [1]
    assert [card["card"] for card in shop.cards] == [2, 3]


def test_a_pause_outlasts_a_restart_and_loses_no_event(shop):
    shop.rules(rule("巡检/夜"))
    shop.agent.says("Done.")
    assert shop.owner("POST", "/v1/rules/巡检/夜/pause", {"reason": "Upstream"}).status_code == 200
    shop.hub.restart()

    taken = shop.send()
    assert shop.request("GET", f"/v1/events/{taken['event']}").json()["paused"] == ["巡检/夜"]
    assert shop.owner("POST", "/v1/rules/巡检/夜/run").status_code == 409
    assert shop.agent.given == []

    assert shop.owner("POST", "/v1/rules/巡检%2F夜/resume").json()["changed"]
    shop.hub.settle()
    assert shop.runs(taken)[0]["state"] == "done"


def test_a_broken_or_deleted_file_leaves_the_rules_in_force(shop):
    shop.rules(rule())
    shop.agent.says("Done.")
    shop.send()
    (shop.hub.home / "rules.json").write_text('{"rules": [{"name": "x"}]}')
    assert "rules[0]" in shop.hub.until(lambda: shop.cards)[0]["text"]
    (shop.hub.home / "rules.json").unlink()
    shop.hub.restart()

    assert shop.runs(shop.send())[0]["state"] == "done"


def test_a_waiting_run_follows_its_rule_to_another_agent(shop, tmp_path):
    other = ScriptedAgent(tmp_path / "other").says("Mine.")
    shop.rules(rule())
    shop.agent.says(code="sys.exit(1)")
    taken = shop.send()

    shop.rules(rule(to="other"), agents={"other": other.settings})
    shop.hub.wait(5 * 60 + 1)
    shop.hub.settle()

    assert shop.runs(taken)[0]["summary"] == "Mine."
    assert len(shop.agent.given) == 1


def test_a_waiting_run_ends_with_its_rule(shop):
    shop.rules(rule())
    shop.hub.cli("pause")
    taken = shop.send()
    shop.rules()
    shop.hub.cli("resume")
    shop.hub.settle()

    assert shop.runs(taken)[0]["state"] == "cancelled"
    assert "no longer in rules.json" in shop.cards[0]["text"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"cwd": "/no/such/folder"}, "is not a folder"),
        ({"repo": "acme/shop"}, "needs the GitHub App"),
        ({"unattended": True}, '"guarded": true'),
    ],
)
def test_a_rule_that_cannot_run_says_why(shop, keys, cause):
    shop.rules(rule(**keys))

    [run] = shop.runs(shop.send())
    assert run["state"] == "queued"
    assert cause in run["error"]


def test_a_cwd_that_another_rules_agent_turned_into_a_link_is_refused(shop, tmp_path):
    outer, private = tmp_path / "outer", tmp_path / "private"
    outer.mkdir()
    private.mkdir()
    (outer / "inner").symlink_to(private)
    nightly = rule(cwd=str(outer)) | {"name": "nightly", "when": {"cron": "0 0 29 2 *"}}
    shop.rules(rule(cwd=str(outer / "inner")), nightly)

    [run] = shop.runs(shop.send())
    assert f"leads through the link {outer / 'inner'}" in run["error"]
