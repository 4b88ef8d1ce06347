import pytest

from tests.features.polling.webhooks import ROUND, write_settings, writes
from tests.scripted import receipt


@pytest.fixture(autouse=True)
def nothing_is_written_once_in_shadow(github):
    yield
    assert writes(github) == []


def to_shadow(shop, **deliver):
    write_settings(shop.repo, deliver, mode="shadow")
    shop.autoloop.jump(ROUND)
    shop.github.requests.clear()


def report(autoloop, *arguments):
    autoloop.settle()
    return autoloop.cli("shadow", *arguments, "--json").json


@pytest.mark.parametrize("source", ["webhooks", "polling"])
def test_it_judges_every_open_pull_request_and_follows_a_merge_to_live(
    request, autoloop, shop, agent, source
):
    if source == "polling":
        request.getfixturevalue("polling")
    earlier = shop.open(files={"a": ""})
    earlier.check("test", "failure")
    live = {"url": shop.site.url, "field": "commit"}
    to_shadow(shop, deploy={"environment": "production"}, live=live)
    later = shop.green(files={"b": ""})
    later.comment("/autoloop deliver", by="maintainer")
    autoloop.jump(ROUND)

    assert shop.state(earlier) == "blocked at checks"
    told = shop.why(later)
    assert (told["step"], "would merge" in told["reason"]) == ("merge", True)

    later.merge(by="maintainer")
    earlier.check("test")
    autoloop.jump(ROUND)
    assert shop.state(later) == "waiting at deploy"
    assert "would merge" in shop.why(earlier)["reason"], "it holds no line"

    shop.release(later.merge_sha)
    autoloop.wait(ROUND)
    later.comment("Thanks.", by="writer")
    autoloop.jump(ROUND)
    assert (shop.why(later)["proof"], shop.why(later)["outcome"]) == ("live", "agreed")
    assert (earlier.merged, agent.given) == (False, [])


def test_it_reports_where_it_would_have_differed(github, autoloop, shop):
    to_shadow(shop, deploy={"environment": "production"})
    red, hasty, broken, fine = (shop.open(files={name: ""}) for name in "abcd")
    red.check("test", "failure")
    for pull in (broken, fine):
        pull.check("test")
    for pull in (red, hasty, broken):
        pull.merge(by="maintainer")
        if pull is hasty:
            github.clock.shift(2)
            hasty.check("test")
        shop.repo.deploy(pull.merge_sha, "failure" if pull is broken else "success")
        autoloop.settle()

    found = report(autoloop, "ACME")
    assert found["counts"] == {"differed": 3, "agreed": 0, "would merge": 1, "would hold": 0}
    said = {each["number"]: " ".join(each["differences"]) for each in found["pull_requests"]}
    assert "held it at checks: `test` failed" in said[red.number]
    assert "held it at checks" in said[hasty.number]
    assert "held the line at deploy" in said[broken.number]
    assert "0 agreed, 3 differed" in autoloop.cli("shadow", "acme/shop").out
    assert "not installed on acm." in autoloop.cli("shadow", "acm").err
    assert autoloop.cli("cards", "--json").json["cards"] == []


def test_a_merge_between_two_rounds_is_judged_as_it_stood_then(autoloop, polling, shop):
    to_shadow(shop)
    pull = shop.open()
    pull.check("test")
    pull.merge(by="maintainer")
    autoloop.jump(ROUND)

    assert (shop.state(pull), shop.why(pull)["outcome"]) == ("delivered", "agreed")


@pytest.mark.parametrize("switch", ["variable", "owner"])
def test_it_can_be_switched_on_for_all(github, autoloop, shop, switch):
    shared = github.create_repo("acme/.github")
    pull = shop.open()
    pull.check("test")
    autoloop.settle()
    github.requests.clear()
    if switch == "owner":
        write_settings(shared, mode="shadow")
    else:
        autoloop.env["AUTOLOOP_SHADOW"] = "1"
        autoloop.restart()

    assert "would merge" in shop.why(pull)["reason"]


def test_the_agent_reviews_when_asked_and_only_that_diff(autoloop, shop, agent):
    finding = {"text": "The price is wrong.", "blocking": True}
    agent.says(receipt("No.", review={"verdict": "block", "findings": [finding]}))
    to_shadow(shop)
    pull = shop.green()

    assert autoloop.cli("shadow", "--review", "acme/shop#1").status == 0
    assert shop.state(pull) == "blocked at review"
    assert "The price is wrong." in autoloop.cli("why", "acme/shop#1").out

    pull.push({"app.py": "price = 3\n"}, by="writer")
    pull.check("test")
    assert (shop.state(pull), len(agent.given)) == ("waiting at merge", 1)
    pull.close(by="writer")
    autoloop.settle()
    assert "no open pull request" in autoloop.cli("shadow", "--review", "acme/shop#1").err


def test_a_real_delivery_takes_over_once_the_repository_is_on(github, autoloop, shop):
    to_shadow(shop)
    pull = shop.green()
    write_settings(shop.repo)
    pull.label("bug", by="maintainer")
    assert (shop.state(pull), pull.merged, pull.app_comments) == ("withdrawn", False, [])

    pull.comment("/autoloop deliver", by="maintainer")
    assert (shop.state(pull), "shadow" in shop.why(pull)) == ("delivered", False)
    github.requests.clear()


@pytest.mark.parametrize(("order", "outcome"), [((0, 1), "differed"), ((1, 0), "agreed")])
def test_a_merge_into_a_branch_differs_only_if_that_was_dead(autoloop, shop, order, outcome):
    pulls = [shop.open(branch="s1"), shop.open(base="s1")]
    for pull in pulls:
        pull.check("test")
    to_shadow(shop)
    shop.github.webhooks.hold()
    for index in order:
        autoloop.skip(5)
        pulls[index].merge(by="maintainer")
    shop.github.webhooks.release()
    autoloop.jump(ROUND)

    assert shop.why(pulls[1])["outcome"] == outcome


def test_a_viewers_key_gets_no_verdict_since_github_shows_none(autoloop, shop):
    to_shadow(shop)
    pull = shop.open()
    autoloop.jump(ROUND)

    def get(role):
        key = autoloop.cli("key", "create", role, "--role", role).out.strip()
        headers = {"Authorization": f"Bearer {key}"}
        return autoloop.http("GET", f"/v1/deliveries/acme/shop/{pull.number}", headers=headers)

    assert (get("owner").json()["shadow"], get("viewer").status_code) == (True, 404)
