import doctest
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import bot.demo.github


def test_the_example_in_the_docstring_runs():
    failed, attempted = doctest.testmod(bot.demo.github)
    assert attempted
    assert not failed


def test_pages_link_to_the_next(shop, api):
    for _ in range(5):
        shop.open_issue(by="reporter")
    pages = [api("GET ~/issues?per_page=2")]
    while link := pages[-1].links.get("next"):
        pages.append(api(f"GET {link['url']}"))
    assert [[each["number"] for each in page.json()] for page in pages] == [[5, 4], [3, 2], [1]]


def test_an_unchanged_answer_is_free_under_the_same_token(github, shop, api):
    known = {"If-None-Match": api("GET ~/issues").headers["ETag"]}
    api("GET ~/issues", headers=known)
    api("GET ~/issues", headers=known, token=github.token("acme"))
    api("POST ~/issues", {"title": "News"})
    api("GET ~/issues", headers=known)

    assert [each.status for each in github.requests] == [200, 304, 200, 201, 200]
    assert [each.counted for each in github.requests] == [True, False, True, True, True]
    assert [each.write for each in github.requests] == [False, False, False, True, False]


def test_the_hourly_limit_holds_one_installation_until_it_resets(github, api):
    github.create_repo("globex/blog")
    github.exhaust_rate_limit("acme")
    refused = api("GET ~")
    assert (refused.status_code, refused.headers["x-ratelimit-remaining"]) == (403, "0")
    assert api("GET /repos/globex/blog", token=github.token("globex")).status_code == 200
    github.exhaust_rate_limit("acme", seconds=0)
    assert api("GET ~").headers["x-ratelimit-remaining"] == "4999"


def test_a_secondary_limit_strikes_as_often_as_asked(github, api):
    github.faults.secondary_limit("GET", "/shop$", retry_after=7, status=429, times=2)
    answers = [api("GET ~") for _ in range(3)]
    assert [each.status_code for each in answers] == [429, 429, 200]
    assert answers[0].headers["Retry-After"] == "7"


@pytest.mark.parametrize("after", [False, True])
def test_an_error_comes_before_or_after_the_effect(github, pull, api, after):
    github.faults.answer("PUT", "/merge$", 500, after=after)
    assert api("PUT ~/pulls/1/merge").status_code == 500
    assert pull.merged == after


def test_a_connection_is_cut_after_the_effect(github, pull, api):
    github.faults.answer("PUT", "/merge$", 0, after=True)
    with pytest.raises(httpx.RemoteProtocolError):
        api("PUT ~/pulls/1/merge")
    assert pull.merged


def test_a_crash_in_a_callback_is_raised_at_the_end():
    github = bot.demo.github.GitHub()
    github.faults.before("GET", "/app", lambda: 1 / 0)
    assert httpx.get(f"{github.url}/app", trust_env=False).status_code == 500
    with pytest.raises(ZeroDivisionError):
        github.close()


def test_people_and_requests_act_at_once(shop, api):
    def act(number):
        return api("POST ~/issues", {"title": "Hi"}) if number % 2 else shop.commit()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(act, range(20)))
    assert list(shop.issues) == list(range(1, 11))
    assert len(shop.git.log("main")) == 11


def test_writes_are_limited_to_80_a_minute_and_500_an_hour(github, api):
    def accepted(tries):
        answers = [api("POST ~/issues", {"title": "A"}) for _ in range(tries)]
        return sum(answer.status_code == 201 for answer in answers)

    assert accepted(82) == 80
    assert github.requests[-1].limited
    assert api("GET ~").status_code == 200
    github.clock.shift(61)
    github.installation("acme").written_at.extendleft([github.clock.now() - 600] * 417)
    assert accepted(5) == 3
    github.clock.shift(3000)
    assert accepted(5) == 5
