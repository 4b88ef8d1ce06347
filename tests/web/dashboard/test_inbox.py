"""Cards and runs, on an installation with no GitHub App."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from bot.agents.scripted_model import Say, ScriptedModel
from bot.reports.amounts import dollars
from bot.web.dashboard import charts
from bot.web.dashboard.routes import PAGES
from tests.agents.programs import real_agent
from tests.features.rules.shop import Shop, ask, rule
from tests.scripted import receipt
from tests.web.dashboard.browser import MARKUP, Visitor, sign_in, tab


@pytest.fixture
def shop(hub, tmp_path):
    shop = Shop(hub, tmp_path)
    shop.rules(rule())
    return shop


def test_a_question_appears_by_itself_and_is_approved_by_keyboard(hub, shop, page):
    expect(sign_in(page, hub).get_by_text("Nothing needs you")).to_be_visible()

    shop.agent.says(receipt(ask=[ask(MARKUP, approval=True)])).says("Restarted.")
    shop.send()

    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(page).to_have_title("(1) Inbox · autoloop")
    page.get_by_role("article").get_by_role("link", name="Q1").focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("R2 finished: Restarted.")).to_be_visible()
    [answer] = shop.agent.given[1]["data"]["answers"]
    assert (answer["chosen"], answer["by"].endswith("(dashboard)")) == ("No", True)


def test_half_written_words_survive_the_cards_around_them_changing(hub, shop, page):
    shop.agent.says(receipt(ask=[ask("First?"), ask("Second?")])).says(receipt(ask=[ask("Third?")]))
    shop.send()
    second = sign_in(page, hub).locator("#Q2")
    second.get_by_text("Answer in words").click()
    second.get_by_label("Your words").fill("Only after")

    hub.cli("answer", "Q1", "1")
    expect(page.locator("article h3")).to_have_text(["Second?", "Third?"])
    page.keyboard.type(" midnight")
    second.get_by_role("button", name="Send these words").click()

    hub.until(lambda: len(shop.agent.given) == 3)
    assert shop.agent.given[2]["data"]["answers"][0]["text"] == "Only after midnight"


def test_words_outlast_an_answer_to_another_card_and_somebody_elses_to_theirs(hub, shop, page):
    asks = [ask("First?"), ask("Is the Q1 report `late`?")]
    shop.agent.says(receipt(ask=asks)).says("Done.")
    shop.send()
    second = sign_in(page, hub).locator("#Q2")
    expect(second.locator("h3 code")).to_have_text("late")
    expect(page.locator("#lately p a")).to_have_text(["Q2"])
    second.get_by_text("Answer in words").click()
    words = second.get_by_role("textbox")
    words.fill("Only after")

    page.locator("#Q1").get_by_role("button", name="No").click()
    expect(page.locator("#done")).to_have_text("Q1 is answered. You chose “No”.")
    expect(page.locator("#done")).to_be_visible()
    expect(page.locator("#Q1")).to_have_count(0)
    expect(words).to_have_value("Only after")

    words.focus()
    shop.answer({"card": 2}, choice=0)
    expect(second).to_contain_text("Answered by laptop")
    expect(words).to_have_value("Only after")
    expect(words).to_be_focused()
    words.fill("")
    page.get_by_role("heading", name="Lately").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()

    # Without JavaScript, the page that refuses a late answer has the words.
    late = Visitor(hub).post(card=2, text="Too late, then")
    assert (late.status_code, "Answered by laptop" in late.text) == (409, True)
    assert "Too late, then</textarea>" in late.text


@pytest.mark.databases
def test_a_run_counts_once_however_many_attempts_it_took(hub, shop):
    shop.agent.says(code="sys.exit(1)").says(code="sys.exit(1)").says("Fine now.")
    shop.send()
    visitor = Visitor(hub)
    for _ in range(2):
        visitor.post(run=1, do="retry")
        hub.settle()

    assert hub.why("R1")["attempts"] == 3
    assert "1 run today" in visitor.http.get("/").text
    assert "<dt>Runs</dt><dd><b>1<" in visitor.http.get("/trends").text
    [row] = shop.state["spending"]
    assert (row["runs"], row["cost_unknown"]) == (1, 1)


def test_a_browser_gets_a_page_where_a_program_gets_json(hub, page):
    sign_in(page, hub).goto(f"{hub.url}/inbox")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()

    assert page.goto(f"{hub.url}/no/such/page").status == 404
    page.get_by_role("link", name="Go to the Inbox").click()
    expect(page).to_have_title("Inbox · autoloop")
    assert httpx.get(f"{hub.url}/no/such", trust_env=False).json() == {"detail": "Not Found"}


def test_a_secret_that_was_streamed_in_pieces_is_not_put_together(hub, shop):
    secret = "a-long-and-private-token"
    shop.rules(rule(), agents={"worker": shop.agent.settings | {"env": {"SHOP_TOKEN": secret}}})
    chunks = (
        {"sessionUpdate": "agent_message_chunk", "content": {"text": text}}
        for text in ("It is " + secret[:9], secret[9:])
    )
    events = [{"method": "session/update", "params": {"update": chunk}} for chunk in chunks]
    shop.agent.says(code=f"for event in {events!r}: print(json.dumps(event), file=sys.stderr)")
    shop.send()

    shown = Visitor(hub).http.get("/run?id=R1").text
    assert ("It is [redacted]" in shown, secret in shown) == (True, False)


def test_a_runs_output_shows_while_it_runs_and_it_can_be_stopped(hub, shop, page):
    shop.agent.says(code=f"print({MARKUP!r}, flush=True); import time; time.sleep(600)")
    shop.post()

    tab(sign_in(page, hub), "Runs")
    page.get_by_role("link", name="R1 alerts").click()
    expect(page.get_by_role("region", name="Output")).to_contain_text(MARKUP)
    page.get_by_text("Stop…").click()
    page.get_by_role("button", name="Stop").click()

    expect(page.get_by_role("heading", level=1)).to_contain_text("Cancelled")
    page.keyboard.type("/r1\n")
    expect(page.locator("#story")).to_contain_text("(dashboard) stopped it.")


def test_the_page_says_when_it_is_out_of_date(hub, page):
    warning = sign_in(page, hub).get_by_text("can't be reached")

    hub.stop()
    expect(warning).to_be_visible()
    hub.start()
    expect(warning).to_be_hidden()


def test_a_failed_run_is_retried_and_a_late_click_is_explained(hub, shop):
    shop.agent.says(code="sys.exit(1)").says("Fine now.")
    shop.send()
    visitor = Visitor(hub)
    assert "Retry now" in visitor.http.get("/run?id=R1").text

    assert visitor.post(run=1, do="retry").status_code == 303
    hub.settle()

    assert hub.why("R1")["state"] == "done"
    assert "things have moved on" in visitor.post(run=1, do="retry").text


def test_a_cost_that_was_not_reported_is_never_shown_as_zero(hub, shop):
    shop.agent.says("Done.")
    shop.send()

    for path in ("/", "/trends", "/run?id=R1"):
        shown = Visitor(hub).http.get(path).text
        assert ("unknown" in shown.lower(), "$0" in shown) == (True, False)


def test_what_names_nothing_gets_a_plain_answer(hub):
    visitor, huge = Visitor(hub), "9" * 30

    for path in (
        "/why",
        "/why?subject=a/b%231",
        f"/why?subject=Q{huge}",
        "/run?id=7",
        "/runs?before=",
    ):
        assert visitor.http.get(path).status_code == 404
    assert "<img src=x" not in visitor.http.get("/why", params={"subject": MARKUP}).text
    for form in (
        {"card": 9},
        {"card": huge},
        {"run": "٣"},
        {"delivery": "x"},
        {"mission": "mission/1"},
    ):
        assert visitor.post(do="stop", **form).status_code == 409


def test_a_chart_has_a_round_axis_and_leaves_a_day_with_no_figure_empty():
    chart = charts.chart(range(3), {0: 3.0, 2: 0.5}, charts.DOLLARS, dollars)

    assert chart.axis == ("$4", "$2")
    assert [(bar.day, bar.reading, bar.share) for bar in chart.bars] == [
        ("1 Jan", "$3", 0.75),
        ("2 Jan", "", 0),
        ("3 Jan", "$0.50", 0.125),
    ]


@pytest.mark.databases
def test_a_reported_cost_reaches_the_chart(hub, shop):
    hub.env["AUTOLOOP_SANDBOX"] = "bubblewrap"
    hub.restart()
    with ScriptedModel(Say("Done.")) as model:
        shop.rules(rule(), agents={"worker": real_agent("claude", model)})
        shop.send()

    visitor = Visitor(hub)
    assert re.search(r"<title>\d+ \w+: \$\d", visitor.http.get("/trends").text)
    assert {visitor.http.get(f"/{path}?id=R1&subject=R1").status_code for path in PAGES} == {200}
