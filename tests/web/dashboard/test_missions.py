from playwright.sync_api import expect

from tests.features.missions.agents import CURRENCY, DONE, PLAN, Crew, Shop, block, price
from tests.scripted import receipt
from tests.web.dashboard.browser import MARKUP, Visitor, sign_in, tab


def test_a_mission_is_stopped_left_unattended_and_undone(github, autoloop, page, tmp_path):
    crew = Crew(tmp_path / "agents")
    shop = Shop(github, autoloop, crew)
    asking = receipt("Unclear.", ask=[CURRENCY])
    crew.coder.says(asking).says(asking).says(PLAN).says(DONE, price(2))
    shop.issue.edit(title=MARKUP, by="maintainer")
    shop.say("/autoloop fix")

    tab(sign_in(page, autoloop), "Missions")
    mission = page.get_by_role("article")
    expect(mission.get_by_role("heading", level=3)).to_have_text(MARKUP)
    mission.get_by_text("Stop…").click()
    mission.get_by_role("button", name="Stop").click()
    expect(mission).to_contain_text("Halted")
    tab(page, "Inbox")
    expect(page.locator("#waiting")).to_contain_text("Halted")
    expect(page).to_have_title("(1) Inbox · autoloop")
    tab(page, "Missions")

    mission.get_by_role("switch", name="Unattended").click()
    expect(mission.get_by_role("switch")).to_be_checked()
    mission.get_by_role("button", name="Go on").click()
    expect(mission).to_contain_text("Which currency? Dollar without asking")
    mission.get_by_role("link", name="acme/shop#1").click()
    page.get_by_role("button", name="Open a draft pull request").click()
    tab(page, "Missions")
    expect(mission).to_contain_text("Its pull request is acme/shop#2")

    mission.get_by_text("Undo…").click()
    mission.get_by_role("button", name="Undo").click()
    autoloop.until(lambda: shop.pull.state == "closed")


def test_a_mission_shows_all_that_it_is_judged_by(github, autoloop, page, tmp_path):
    crew = Crew(tmp_path / "agents")
    shop = Shop(github, autoloop, crew)
    shop.configure(cross_check=["reviewer"], max_rounds=1)
    crew.coder.says(receipt("Unclear.", ask=[CURRENCY])).says(PLAN).says(DONE, price(2))
    crew.reviewer.says(block("The tax is left out."))
    shop.say("/autoloop fix Mind the VAT")
    Visitor(autoloop).post(card=1, choice=0, text="As in the contract")
    autoloop.settle()

    tab(sign_in(page, autoloop), "Missions")
    mission = page.get_by_role("article")
    for words in (
        "Mind the VAT",
        "As in the contract",
        "Blocking at app.py:1: The tax is left out.",
    ):
        expect(mission).to_contain_text(words)
    mission.get_by_text("The latest change").click()
    expect(mission.get_by_text("+price = 2")).to_be_visible()

    shop.configure(verify=["grep -c tax app.py missing.txt"], max_rounds=1)
    crew.coder.says(DONE, price(3))
    shop.say("/autoloop fix Add the tax")
    expect(mission.locator("dd pre", has_text="missing.txt: No such file")).to_be_visible()
