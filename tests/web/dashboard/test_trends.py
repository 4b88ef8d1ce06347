"""Trends and the Deliveries page, over the demo's made-up past."""

import re

import pytest
from playwright.sync_api import expect

from bot.demo.history import invent_history
from bot.reports.amounts import dollars, duration, percent
from bot.store.access import Access, Scope
from bot.timestamps import iso
from bot.web.dashboard.contents import deliveries, trends
from tests.web.dashboard.browser import Visitor, sign_in, tab


@pytest.fixture
def repos(github, autoloop):
    repos = [github.create_repo(f"acme/{name}") for name in ("shop", "vault")]
    invent_history(autoloop.context.store, repos)
    return repos


def test_trends_has_the_figures_of_the_report_for_any_period_and_place(autoloop, repos, page):
    since, until = (iso(autoloop.now() - days * 86400)[:10] for days in (35, 7))
    options = "--since", since, "--until", until, "--json"
    total = autoloop.cli("report", "acme/shop", *options).json["total"]
    assert total != autoloop.cli("report", *options).json["total"]

    tab(sign_in(page, autoloop), "Trends")
    page.get_by_role("combobox").select_option("acme/shop")
    page.get_by_label("From").fill(since)
    page.get_by_label("Before").fill(until)
    page.get_by_role("button", name="Show").click()

    expect(page.locator("#tiles b")).to_have_text(
        [
            str(total["delivered"]),
            duration(total["lead_time_median_seconds"]),
            percent(total["failure_rate"]),
            duration(total["time_to_restore_median_seconds"]),
            percent(total["needed_nobody"]),
            str(total["flaky_checks"]),
            str(total["runs"]),
            dollars(total["usd"]),
        ]
    )
    bars = page.get_by_role("list", name="Deliveries").get_by_role("listitem").all_text_contents()
    merged = sum(int(re.search(r": (\d+)", bar)[1]) for bar in bars)
    assert merged == total["delivered"] + total["failed"]
    defined = "".join(page.locator("#definitions dt").all_text_contents())
    assert [
        name for name in page.locator("#tiles dt").all_text_contents() if name not in defined
    ] == []


@pytest.mark.databases
def test_a_period_of_any_length_is_charted_and_a_wrong_one_is_named(autoloop, repos):
    visitor = Visitor(autoloop)

    for query, status, words in [
        ("since=365d", 200, "each week"),
        ("since=1970-01-01&until=9000-01-01", 200, " weeks"),
        ("since=2020-01-01&until=2020-01-01", 200, "No delivery has ended."),
        ("place=ACME", 200, "acme/vault"),
        ("since=0001-01-01", 400, "between the years"),
        ("since=lately", 400, "must be a time"),
        ("since=1d&until=2d", 400, "must come before"),
        ("place=acme/nothing", 404, "Nothing is recorded"),
    ]:
        answer = visitor.http.get(f"/trends?{query}")
        assert (answer.status_code, words in answer.text) == (status, True), query


@pytest.mark.databases
def test_each_list_and_chart_keeps_to_what_the_visitor_may_see(autoloop, repos):
    context, shop = autoloop.context, Scope(repos=frozenset({repos[0].id}))
    reader, writer = Access(read=shop, write=Scope()), Access(read=shop, write=shop)
    period = {"since": "2020-01-01"}

    for access in (reader, writer):
        shown = deliveries(context, {}, access)
        assert all(shown[part] for part in ("targets", "repairs", "flaky", "over"))
        assert ("usd" in shown["repairs"][0]) == (access is writer)
        assert "vault" not in f"{shown} {trends(context, period, access)}"

    operators = trends(context, period | {"place": "acme/shop"})
    read, written = trends(context, period, reader), trends(context, period, writer)
    for part in ("output", "speed", "runs", "run_count"):
        assert read[part] == written[part] == operators[part]
    assert (written["spending"], written["spent"]) == (operators["spending"], operators["spent"])
    assert (read["spending"], read["spent"], read["sees_costs"]) == (None, [], False)


@pytest.mark.databases
def test_costs_stay_with_a_repository_when_another_takes_its_name(github, autoloop, repos):
    def row(repo):
        only = Scope(repos=frozenset({repo.id}))
        shown = trends(autoloop.context, {"since": "2020-01-01"}, Access(read=only, write=only))
        [figures] = shown["report"]["repositories"]
        assert figures["runs"] == shown["run_count"]
        return figures

    before = row(repos[0])
    repos[0].rename("archive")
    newcomer = github.create_repo("acme/shop")
    invent_history(autoloop.context.store, [newcomer])

    assert row(newcomer)["usd"] > 0
    assert row(repos[0]) == before
