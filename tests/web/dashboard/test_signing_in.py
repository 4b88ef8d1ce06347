import socket

import pytest
from playwright.sync_api import expect

from bot.web.dashboard.routes import PAGES
from tests.web.dashboard.browser import Visitor, invitation

DAY = 86400


def key_for(hub, *options):
    return hub.cli("key", "create", "laptop", *options).out.strip()


def test_a_key_signs_in_to_the_page_that_was_asked_for_until_it_is_revoked(hub, page):
    key = key_for(hub)
    page.goto(f"{hub.url}/runs")

    page.keyboard.type("not a key\n")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    page.get_by_label("API key").fill(f" {key} ")
    page.keyboard.press("Enter")

    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], key in cookie["value"]) == (True, "Lax", False)

    hub.cli("key", "revoke", "laptop")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_no_page_shows_or_does_anything_before_sign_in(hub):
    hub.cli("pause", "--reason", "a private matter")

    for path in PAGES:
        for method in ("GET", "POST"):
            response = hub.http(method, f"/{path}", data={"scope": "everything", "do": "resume"})
            assert (response.status_code, "private" in response.text) == (401, False)

    assert hub.cli("status", "--json").json["pauses"]


def test_a_sources_key_does_not_sign_in(hub):
    response = hub.http("POST", "/signin", data={"key": key_for(hub, "--source", "shop")})

    assert (response.status_code, response.cookies) == (401, {})


@pytest.mark.databases
def test_the_link_of_open_works_once_and_not_for_long(hub):
    used, old = (invitation(hub).removeprefix(hub.url) for _ in range(2))

    assert hub.http("GET", used).cookies
    assert not hub.http("GET", used).cookies
    hub.jump(301)
    assert "too old" in hub.http("GET", old).text


def test_open_finds_the_service_or_says_that_there_is_none(hub):
    assert hub.cli("open", "--port", hub.url.rpartition(":")[2]).out.startswith(hub.url)

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "Start `autoloop up`" in hub.cli("open", "--port", unused.getsockname()[1]).err

    hub.env["AUTOLOOP_PUBLIC_URL"] = "https://example.com/bot"
    assert hub.cli("open").out.startswith("https://example.com/bot/signin?code=")


def test_a_sign_in_survives_a_restart_and_ends_by_signing_out_or_with_age(hub):
    leaving, staying = Visitor(hub), Visitor(hub)
    hub.restart()

    leaving.post("/signout")
    assert [visitor.http.get("/").status_code for visitor in (leaving, staying)] == [401, 200]
    hub.jump(30 * DAY)
    assert staying.http.get("/").status_code == 401


def test_another_site_can_post_no_form(hub):
    hub.cli("pause")
    visitor, other = Visitor(hub), Visitor(hub)

    for proof in ("", "盘", other.proof):
        assert visitor.post(scope="everything", do="resume", proof=proof).status_code == 403
        assert visitor.post("/signout", proof=proof).status_code == 403
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert not hub.http("POST", "/signin", data={"key": key_for(hub)}, headers=foreign).cookies

    assert hub.cli("status", "--json").json["pauses"]
    assert visitor.post(scope="everything", do="resume").status_code == 303
    assert not hub.cli("status", "--json").json["pauses"]


def test_signing_in_never_leads_to_another_site(hub):
    key = key_for(hub)

    for then in ("//evil.example", "https://evil.example", "\\\\evil", "a\r\nb: c"):
        response = hub.http("POST", "/signin", data={"key": key, "then": then})
        assert response.next_request.url.host == "127.0.0.1", then


def test_behind_tls_the_cookie_is_secure(hub):
    hub.env["AUTOLOOP_PUBLIC_URL"] = "https://autoloop.example"
    hub.restart()

    link = invitation(hub).removeprefix(hub.url)
    response = hub.http("GET", link, headers={"Host": "autoloop.example"})

    assert "Secure" in response.headers["set-cookie"]


def test_the_cookie_is_secure_behind_a_proxy_that_replaces_the_host(hub):
    form = {"key": key_for(hub)}

    for origin, is_secure in (("https://autoloop.example", True), (hub.url, False)):
        response = hub.http("POST", "/signin", data=form, headers={"Origin": origin})
        assert ("Secure" in response.headers["set-cookie"]) == is_secure
