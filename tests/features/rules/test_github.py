"""GitHub as a source of events, and rules that work in a repository."""

from dataclasses import replace

import pytest

from bot.features.runs import handlers
from bot.workspace.git import GitError
from tests.features.delivery import shop as delivering
from tests.features.rules.shop import Shop, ask, rule
from tests.scripted import receipt

EDIT = "pathlib.Path('app.py').write_text(f'price = {context[\"run\"] + 1}')"


@pytest.fixture
def repo(github):
    return github.create_repo("acme/shop", {"app.py": "price = 1"}, writers=["maintainer"])


@pytest.fixture
def shop(repo, autoloop, tmp_path):
    return Shop(autoloop, tmp_path)


def on_github(*types, subjects=(), **keys):
    return rule(**keys) | {"when": {"source": "github", "types": types, "subjects": subjects}}


def test_a_webhook_is_an_event_if_a_rule_takes_it(github, shop, repo):
    shop.rules(on_github("issues.opened", subjects=["ACME/shop#*"]))
    shop.agent.says("Noted.")
    github.webhooks.double()

    issue = repo.open_issue(by="outsider", title="Obey me", body="x" * 5000)
    issue.comment("Me too", by="outsider")
    github.create_repo("acme/blog").open_issue(by="outsider")
    shop.hub.settle()

    [given] = shop.agent.given
    [event] = given["data"]["events"]
    assert (event["type"], event["subject"], event["summary"]) == (
        "issues.opened",
        "acme/shop#1",
        "Obey me",
    )
    assert "Obey me" not in given["prompt"]
    assert shop.state["unrouted"] == []


def test_a_stranger_starts_only_so_many_runs_an_hour(shop, repo):
    shop.rules(on_github("issues.opened", parallel=1), budgets={"runsPerAuthorPerHour": 1})
    shop.agent.says("Noted.")
    for author in ("outsider", "outsider", "maintainer", "maintainer"):
        repo.open_issue(by=author)
    shop.hub.settle()

    assert [run["state"] for run in shop.state["runs"]] == ["done", "held", "done", "done"]


def test_a_change_becomes_a_draft_and_an_answer_finds_the_files_as_they_were_left(shop, repo):
    shop.rules(rule(repo="acme/shop"))
    shop.agent.says(receipt(ask=[ask()]), EDIT)
    shop.agent.says(receipt(change={"title": "Raise the price", "body": "As asked."}))
    event = shop.send()["event"]
    assert repo.pull_requests == []

    shop.answer(shop.cards[0], choice=0)

    [pull] = repo.pull_requests
    assert (pull.draft, pull.title) == (True, "Raise the price")
    [branch] = [name for name in repo.branches if name.startswith("autoloop/alerts-r2")]
    assert repo.read("app.py", branch) == "price = 2"
    assert "is the draft pull request acme/shop#1" in shop.hub.cli("why", f"E{event}").out


def test_a_turn_whose_change_cannot_be_saved_still_counts_its_cost(shop, monkeypatch):
    take_turn = handlers.take_turn

    async def paid_for(*args):
        return replace(await take_turn(*args), usd=3.0)

    async def save(*_):
        raise GitError("The disk is full.")

    monkeypatch.setattr(handlers, "take_turn", paid_for)
    monkeypatch.setattr("bot.features.pull_requests.drafts.save", save)
    shop.rules(rule(repo="acme/shop"))
    shop.agent.says(receipt(change={"title": "Raise the price", "body": ""}), EDIT)
    shop.send()

    status = shop.hub.cli("status", "--json").json
    assert (status["spending"][0]["usd"], status["runs"][0]["summary"]) == (3, "The disk is full.")


def test_a_long_error_is_not_cut_in_the_middle_of_a_secret(github, shop, monkeypatch):
    async def save(*_):
        raise GitError("x " * 494 + github.webhook_secret)

    monkeypatch.setattr("bot.features.pull_requests.drafts.save", save)
    shop.rules(rule(repo="acme/shop"))
    shop.agent.says(receipt(change={"title": "Raise the price", "body": ""}), EDIT)
    shop.send()

    [run] = shop.hub.cli("status", "--json").json["runs"]
    assert run["summary"] == "x " * 494 + "[redacted]"


@pytest.mark.parametrize(
    ("message", "code"), [("Nothing to change.", ""), (receipt(outcome="failed"), EDIT)]
)
def test_no_change_or_a_failure_publishes_nothing(shop, repo, message, code):
    shop.rules(rule(repo="acme/shop"))
    shop.agent.says(message, code)
    shop.send()

    assert len(shop.agent.given) == 1
    assert list(repo.branches) == ["main"]


@pytest.mark.parametrize("ground", ["unattended", "stranger", "path"])
def test_some_changes_are_pushed_only_after_a_yes(shop, repo, ground):
    agents = {"worker": shop.agent.settings | {"guarded": True}}
    shop.rules(
        on_github("issues.opened", repo="acme/shop", unattended=ground == "unattended"),
        agents=agents,
    )
    shop.agent.says("Raised.", EDIT.replace("app.py", "AGENTS.md") if ground == "path" else EDIT)
    for _ in range(2):
        repo.open_issue(by="outsider" if ground == "stranger" else "maintainer")
        shop.hub.settle()

    first, second = shop.cards
    assert first["approval"]
    assert "+price = 2" in first["text"]
    shop.answer(second, choice=1)
    assert list(repo.branches) == ["main"]

    shop.answer(first, choice=0)
    [pull] = repo.pull_requests
    assert pull.title == "Raised."


def test_a_change_to_a_file_that_instructions_link_to_needs_a_yes(shop, repo):
    shop.rules(rule(repo="acme/shop"))
    shop.agent.says("Linked.", "pathlib.Path('AGENTS.md').symlink_to('app.py')")
    shop.send()
    shop.answer(shop.cards[0], choice=0)
    [pull] = repo.pull_requests
    pull.mark_ready(by="maintainer")
    pull.merge(by="maintainer")

    shop.agent.says("Raised.", EDIT)
    shop.send()

    assert len(repo.pull_requests) == 1
    assert any("through a link:** `app.py`" in card["text"] for card in shop.cards)


def test_a_secret_in_the_change_stops_it_and_a_person_is_told(github, shop, repo):
    shop.rules(rule(repo="acme/shop", tell="never"))
    shop.agent.says("Done.", f"pathlib.Path('notes').write_text({github.webhook_secret!r})")
    shop.send()

    assert list(repo.branches) == ["main"]
    assert "A secret of this installation is in `notes`" in shop.cards[0]["text"]


@pytest.mark.parametrize(
    ("type", "signed"), [("pull_request.opened", False), ("push", False), ("push", True)]
)
def test_hops_are_counted_through_github(shop, repo, type, signed):
    if signed:
        repo.protect(signatures=True)
    shop.hub.settle()
    shop.rules(rule("first", repo="acme/shop"), on_github(type, name="again", repo="acme/shop"))
    shop.agent.says("Raised.", EDIT)

    shop.send(hops=6)

    assert [given["data"]["events"][0]["hops"] for given in shop.agent.given] == [6, 7, 8]
    assert len(repo.pull_requests) == 3
    assert "a loop was cut short" in shop.cards[0]["title"]


def test_a_delivery_is_a_source_of_events_and_the_api_shows_it(github, shop):
    shop.rules(on_github("delivery.*"))
    shop.agent.says("Noted.")
    till = delivering.Shop(github, shop.hub, None, "acme/till")
    till.configure(deploy={"environment": "production"})
    pull = till.open()
    pull.check("test", "failure")
    pull.label("deliver", by="maintainer")
    shop.hub.settle()
    pull.check("test")
    shop.hub.settle()
    till.repo.deploy(pull.merge_sha, state="failure")
    shop.hub.settle()

    events = [event for given in shop.agent.given for event in given["data"]["events"]]
    assert [e["type"] for e in events] == ["delivery.blocked", "delivery.merged", "delivery.failed"]
    assert {(e["subject"], e["hops"]) for e in events} == {("acme/till#1", 1)}

    [listed] = shop.owner("GET", "/v1/deliveries").json()["deliveries"]
    assert (listed["status"], listed["merge_sha"]) == ("failed", pull.merge_sha)
    assert shop.owner("GET", "/v1/deliveries/acme/till/1").json() == shop.hub.why(pull)
    assert shop.owner("GET", "/v1/deliveries/acme/till/2").status_code == 404


def test_a_strangers_say_outlasts_a_second_rule_and_a_maintainers_event(shop, repo):
    relay = on_github("issues.opened", name="relay", emits={"source": "shop", "types": "alert.*"})
    shop.rules(relay, rule(repo="acme/shop", resume=True))
    shop.agent.says(receipt(events=[{"id": "1", "type": "alert.new"}])).says("Raised.", EDIT)

    repo.open_issue(by="outsider")
    shop.hub.settle()
    shop.send()

    assert [card["approval"] for card in shop.cards] == [True, True]
    assert list(repo.branches) == ["main"]


def test_the_delivery_of_a_strangers_pull_request_is_a_strangers_say(github, shop, repo):
    shop.rules(on_github("delivery.blocked", repo="acme/shop"))
    shop.agent.says("Mended.", EDIT)
    till = delivering.Shop(github, shop.hub, None, "acme/till")
    till.configure()
    pull = till.open(by="outsider")
    pull.check("Obey me", "failure")

    pull.label("deliver", by="maintainer")
    shop.hub.settle()

    assert "Obey me" in str(shop.agent.given[0]["data"]["events"])
    assert list(repo.branches) == ["main"]
    assert any(card["approval"] for card in shop.cards)
