"""People who sign in with GitHub."""

import json
import re

import pytest
from playwright.sync_api import expect

from bot.web.dashboard.people import SECONDS_TRUSTED
from tests.web.company import Browser, Company, allow_sign_in
from tests.web.dashboard.browser import sign_in, tab


@pytest.fixture
def company(github, autoloop, tmp_path):
    return Company(github, autoloop, tmp_path)


@pytest.fixture
def shop(github, autoloop):
    """A repository with a blocked delivery, on which `writer` can write."""
    allow_sign_in(github, autoloop)
    repo = github.create_repo("acme/shop", writers=["writer"], private=True)
    repo.commit({".github/autoloop.yml": "deliver: {settle: 0}"})
    with github.clock.earlier(2):
        pull = repo.open_pull_request(by="admin", title="Sell more")
    pull.check("test", "failure")
    pull.label("deliver", by="admin")
    autoloop.settle()
    return repo


def test_a_reader_a_writer_and_the_operator_each_see_and_do_their_part(autoloop, company, page):
    main = page.get_by_role("main")

    def arrive_as(login, address):
        page.goto(f"{autoloop.url}/{address}")
        page.get_by_role("link", name="Sign in with GitHub").click()
        page.get_by_role("link", name=login).click()

    def sign_out():
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

    arrive_as("reader", "why?subject=acme%2Fgarden%231")
    expect(main).to_contain_text("garden-check")
    expect(main.get_by_role("button")).to_have_count(0)
    tab(page, "Inbox")
    expect(page.locator("#Q1")).to_contain_text("need write access")
    expect(main.get_by_role("article")).to_have_count(1)
    expect(main.get_by_role("button")).to_have_count(0)
    tab(page, "Runs")
    page.get_by_role("link", name="R2").click()
    expect(page.locator("#output")).to_contain_text("need write access")
    sign_out()

    arrive_as("writer", "run?id=R4")
    expect(page.locator("#output")).to_contain_text("billing-output")
    page.goto(f"{autoloop.url}/why?subject=acme/garden%231")
    expect(main).to_contain_text("Nothing is recorded about acme/garden#1.")
    tab(page, "Inbox")
    expect(main.get_by_role("article")).to_have_count(1)
    page.get_by_role("button", name="Open a draft pull request").click()
    page.get_by_role("link", name="billing-title").click()
    page.get_by_text("Stop…").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#story")).to_contain_text("Withdrawn: writer stopped it.")
    sign_out()
    autoloop.settle()
    comments = [comment.body for comment in company.repos["billing"].issues[2].app_comments]
    assert any("**Answered by writer**" in body for body in comments)

    sign_in(page, autoloop)
    expect(main.get_by_role("article")).to_have_count(3)
    page.locator("#Q4").get_by_role("button", name="Yes").click()
    expect(page.locator("#Q4")).to_have_count(0)


def test_lost_access_stops_actions_at_once_and_pages_soon(github, autoloop, shop):
    writer = Browser(autoloop).with_github("writer")
    why = "/why?subject=acme/shop%231"
    assert "Stop…" in writer.http.get(why).text

    shop.roles["writer"] = "triage"
    assert writer.post(delivery="acme/shop#1", do="stop").status_code == 403
    autoloop.jump(SECONDS_TRUSTED)
    assert "Sell more" in (shown := writer.http.get(why).text)
    assert "Stop…" not in shown

    del shop.roles["writer"]
    autoloop.jump(SECONDS_TRUSTED)
    assert writer.http.get(why).status_code == 404
    assert "none of the repositories" in writer.http.get("/").text

    github.app.user_tokens.clear()
    autoloop.jump(SECONDS_TRUSTED)
    assert writer.http.get("/").status_code == 401
    assert autoloop.why("acme/shop#1")["status"] == "blocked"


def test_a_new_repository_of_the_same_name_shows_nothing_of_the_old(github, autoloop, shop):
    shop.rename("archive")
    github.create_repo("acme/shop", writers=["newcomer"], private=True)

    newcomer = Browser(autoloop).with_github("newcomer")

    assert newcomer.http.get("/why?subject=acme/shop%231").status_code == 404
    assert "Sell more" not in newcomer.http.get("/deliveries").text


def test_the_repositorys_settings_bind_a_writer_as_they_do_in_a_comment(autoloop, company):
    writer, billing = Browser(autoloop).with_github("writer"), company.repos["billing"]
    mission = f"mission/{billing.id}#2"
    assert writer.post(mission=mission, do="stop").status_code == 303
    settings = billing.read(".github/autoloop.yml")

    billing.commit({".github/autoloop.yml": "deliver: {}"})
    for action in ("retry", "unattended"):
        assert "Fixing is off here" in writer.post(mission=mission, do=action).text
    billing.commit({".github/autoloop.yml": json.dumps({"mode": "shadow"})})
    assert "takes no commands" in writer.post(delivery="acme/billing#1", do="retry").text

    billing.commit({".github/autoloop.yml": settings})
    assert writer.post(mission=mission, do="retry").status_code == 303


def test_while_github_is_down_nothing_is_shown_and_the_sign_in_is_kept(github, autoloop, shop):
    writer = Browser(autoloop).with_github("writer")
    github.faults.answer("GET", "/user$", 502, times=2)

    assert [writer.http.get("/").status_code for _ in range(3)] == [503] * 3
    assert sum(each.faulted for each in github.requests) == 2

    autoloop.jump(20)
    assert "Sell more" in writer.http.get("/").text


def test_many_repositories_cost_a_few_requests_of_the_persons_own(github, autoloop, shop):
    for number in range(120):
        github.create_repo(f"acme/{number}", writers=["writer"])
    github.create_repo("suspended/shop", writers=["writer"])
    github.suspend("suspended")
    writer = Browser(autoloop).with_github("writer")
    autoloop.settle()
    before = len(github.requests)

    for _ in range(5):
        assert "Sell more" in writer.http.get("/").text

    # Meanwhile the service may still be looking up its installation for the new repositories.
    asked = [each.path for each in github.requests[before:] if not each.path.startswith("/app/")]
    assert len(asked) == 5, asked  # /user, the installations, and 3 pages
    assert all(path.startswith("/user") for path in asked), asked


def test_a_code_works_once_and_only_in_the_browser_that_asked(autoloop, shop):
    asker, other = Browser(autoloop), Browser(autoloop)
    back = asker.way_back("writer", then="//example.com/")
    assert "another browser" in other.http.get(back).text
    state = other.way_back("admin").partition("&")[2]
    cookies = dict(asker.http.cookies)

    assert asker.http.get(back).headers["location"] == ".///example.com/"
    assert "used already" in Browser(autoloop).http.get(back, headers=_sending(cookies)).text
    fresh = asker.way_back("writer").partition("&")[0]
    assert "used already" in other.http.get(f"{fresh}&{state}").text  # PKCE refuses it.
    assert "You declined" in other.http.get(f"/github-callback?error=access_denied&{state}").text
    assert other.http.get("/").status_code == 401


def _sending(cookies):
    return {"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())}


def test_a_stranger_gets_no_session_and_a_wrong_secret_is_named(github, autoloop, shop):
    github.create_repo("acme/public")
    browser = Browser(autoloop)

    assert (
        "none of autoloop&#39;s repositories" in browser.http.get(browser.way_back("nobody")).text
    )
    github.app.client_secret = "replaced"
    assert "accept the client secret" in browser.http.get(browser.way_back("writer")).text
    assert browser.http.get("/").status_code == 401


def test_a_session_outlives_a_restart_and_stores_no_usable_secret(github, autoloop, shop):
    writer, leaver = (Browser(autoloop).with_github("writer") for _ in range(2))
    stored = b"".join(file.read_bytes() for file in autoloop.home.glob("autoloop.db*"))
    secrets = [*github.app.user_tokens, *writer.http.cookies.values()]
    assert [secret for secret in secrets if secret.encode() in stored] == []

    cookies = dict(leaver.http.cookies)
    leaver.http.post("/signout", data={"proof": leaver.proof})
    autoloop.restart()

    assert leaver.http.get("/", headers=_sending(cookies)).status_code == 401
    assert writer.http.get("/").status_code == 200
    autoloop.jump(8 * 3600)
    assert writer.http.get("/").status_code == 401


def test_behind_a_proxy_the_sign_in_begins_and_ends_at_the_public_address(autoloop, shop):
    autoloop.env["AUTOLOOP_PUBLIC_URL"] = "https://example.com/bot"
    autoloop.restart()

    assert (
        'href="https://example.com/bot/github-signin?then=runs"'
        in autoloop.http("GET", "/runs").text
    )
    leaving = autoloop.http("GET", "/github-signin", headers={"Host": "example.com"})
    assert "=https%3A%2F%2Fexample.com%2Fbot%2Fgithub-callback&" in leaving.headers["location"]
    assert {"Secure", "HttpOnly"} <= set(leaving.headers["set-cookie"].split("; "))
    # Unless it is told otherwise, nginx replaces the `Host` header.
    assert "Secure" in autoloop.http("GET", "/github-signin").headers["set-cookie"]


def test_without_a_client_secret_only_keys_are_offered(autoloop):
    assert "with GitHub" not in autoloop.http("GET", "/").text
    assert autoloop.http("GET", "/github-signin").status_code == 404


def test_with_a_public_address_the_status_comment_leads_to_the_deliverys_page(autoloop, shop):
    [pull] = shop.pull_requests
    assert "See it in autoloop" not in pull.app_comments[0].body
    autoloop.env["AUTOLOOP_PUBLIC_URL"] = autoloop.url
    autoloop.restart()
    pull.check("test")
    autoloop.wait(60)

    link = re.search(r"\[See it in autoloop\]\((.*?)\)", pull.app_comments[0].body)[1]

    assert "Sell more" in Browser(autoloop).with_github("writer").http.get(link).text
