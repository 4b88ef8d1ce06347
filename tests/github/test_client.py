import asyncio
import threading
import time

import pytest

from bot.demo.github import GitHub as Simulator
from bot.errors import Failure
from bot.github import models
from bot.github.allowance import ranked
from bot.github.client import GitHub
from bot.github.errors import Refused, Uninstalled, Unreachable
from bot.runtime.effects import Postponed
from bot.settings.operator import OperatorSettings


class Clock:
    shift = 0

    def __call__(self):
        return time.time() + self.shift


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def shop(github):
    return github.create_repo("acme/shop")


def client_of(github, home, clock, app_id=None):
    keys = app_id or github.app_id, github.private_key
    return GitHub(OperatorSettings(home, *keys, github_api_url=github.url), str, clock)


@pytest.fixture
async def api(github, shop, tmp_path, clock):
    client = client_of(github, tmp_path, clock)
    api = client.repo(await client.find_repo("acme/shop"))
    github.requests.clear()
    return api


async def labels(api, **options):
    return [label.name for label in await api.pages("/labels", models.Label, **options)]


def asked(github, end="/labels"):
    return [each.status for each in github.requests if each.path.endswith(end)]


def add_labels(shop, count):
    return [shop.label(f"label {n}").name for n in range(count)]


async def test_every_page_is_read_unless_fewer_entries_are_wanted(github, shop, api):
    names = add_labels(shop, 250)

    assert await labels(api) == names
    assert asked(github) == [200] * 3
    assert await labels(api, most=5) == names[:5]
    assert len(asked(github)) == 4


async def test_what_has_not_changed_costs_nothing_of_the_limit(github, shop, api):
    names = add_labels(shop, 150)
    await labels(api)
    used = github.installation("acme").used

    assert await labels(api) == names
    assert (asked(github)[2:], github.installation("acme").used) == ([304, 304], used)

    shop.label("new")
    assert await labels(api) == [*names, "new"]


async def test_an_entry_behind_a_full_last_page_is_seen(shop, api):
    names = add_labels(shop, 100)
    await labels(api)
    shop.label("one more")

    assert await labels(api) == [*names, "one more"]


async def test_a_spent_limit_holds_that_owner_until_it_resets_and_no_other(github, api):
    github.create_repo("other/blog")
    github.exhaust_rate_limit("acme", 600)

    for _ in range(2):
        with pytest.raises(Postponed) as postponed:
            await labels(api)

    assert postponed.value.until == pytest.approx(time.time() + 600, abs=60)
    assert len(asked(github)) == 1
    assert await labels(api.github.repo(await api.github.find_repo("other/blog"))) == []


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize(("retry_after", "seconds"), [(300, 300), (None, 60)])
async def test_a_secondary_limit_is_waited_out(github, api, clock, status, retry_after, seconds):
    github.faults.secondary_limit("GET", "/labels", status=status, retry_after=retry_after)

    with pytest.raises(Postponed) as postponed:
        await labels(api)

    assert postponed.value.until == pytest.approx(time.time() + seconds, abs=30)
    clock.shift = seconds + 1
    assert await labels(api) == []


async def test_reads_that_start_together_share_one_new_token_after_expiry(github, api):
    github.expire_tokens()

    assert await asyncio.gather(*(labels(api) for _ in range(5))) == [[]] * 5
    assert asked(github, "/access_tokens") == [201]


async def test_a_token_near_its_end_is_replaced_before_it_fails(github, api):
    github.app.token_seconds = 300

    for name in ("a", "b"):
        await api.write("POST", "/labels", {"name": name})

    assert (asked(github, "/access_tokens"), asked(github)) == ([201, 201], [201, 201])


async def test_a_write_with_a_revoked_token_is_done_once(github, shop, api):
    await api.write("POST", "/labels", {"name": "a"})
    github.expire_tokens()

    await api.write("POST", "/labels", {"name": "b"})

    assert (asked(github), list(shop.labels)) == ([201, 401, 201], ["a", "b"])
    assert github.requests[-1].token.repositories == {shop.id}


@pytest.mark.parametrize("status", [0, 502])
async def test_a_read_is_sent_again_but_never_a_write(github, api, status):
    github.faults.answer("GET", "/labels", status)
    assert await labels(api) == []

    github.faults.answer("POST", "/labels", status, after=True)
    with pytest.raises((Refused, Unreachable)):
        await api.write("POST", "/labels", {"name": "a"})

    assert asked(github) == [status, 200, status]


async def test_a_write_follows_a_rename_as_a_write(shop, api):
    shop.rename("store")

    await api.write("POST", "/labels", {"name": "a"})

    assert list(shop.labels) == ["a"]


async def test_our_token_never_follows_a_redirect_to_another_host(github, api):
    with Simulator() as other:
        github.faults.answer("GET", "/labels", 302, headers={"Location": other.url}, times=None)

        with pytest.raises(Unreachable, match="another host"):
            await labels(api)

        assert other.requests == []


@pytest.mark.parametrize("act", ["uninstall", "suspend"])
async def test_the_end_of_an_installation_is_told_as_such(github, api, act):
    getattr(github, act)("acme")

    with pytest.raises(Uninstalled):
        await labels(api)


async def test_a_key_of_another_app_names_what_to_check(github, tmp_path, clock):
    with pytest.raises(Failure, match="AUTOLOOP_APP_ID, the private key and this machine's clock"):
        await client_of(github, tmp_path, clock, app_id=1).login()


async def test_a_new_token_that_github_does_not_know_yet_is_tried_again(github, api):
    github.app.new_token_refusals = 1
    github.expire_tokens()

    assert await labels(api) == []
    assert (asked(github), asked(github, "/access_tokens")) == ([401, 401, 200], [201])


async def test_a_new_token_whose_permissions_lag_is_tried_again(github, shop, api):
    refusal = {"message": "Resource not accessible by integration"}
    github.faults.answer("POST", "/labels", 403, body=refusal)

    await api.write("POST", "/labels", {"name": "a"})

    assert (asked(github), list(shop.labels)) == ([403, 201], ["a"])


async def test_git_gets_a_token_only_once_github_knows_it(github, api):
    remote = api.remote(await api.describe())
    github.app.new_token_refusals = 1

    assert github.app.recognise(await remote.token()).permissions["contents"] == "read"


async def test_the_end_of_a_limit_is_read_by_githubs_clock(github, api):
    github.clock.shift(-7200)
    github.exhaust_rate_limit("acme", 600)

    with pytest.raises(Postponed) as postponed:
        await labels(api)

    assert postponed.value.until == pytest.approx(time.time() + 600, abs=60)
    assert "has met its rate limit" in postponed.value.notice.title


async def test_each_rank_leaves_writes_for_those_above_it_and_none_is_refused(github, api):
    async def sent_as(rank):
        with ranked(rank):
            for count in range(100):
                try:
                    await api.write("POST", "/labels", {"name": f"{rank} {count}"})
                except Postponed:
                    break
        return count

    assert [await sent_as(rank) for rank in ("progress", "ordinary", "merge")] == [64, 4, 8]
    assert not any(each.limited for each in github.requests)


async def test_reads_that_hang_hold_up_no_other_repository(github, api):
    names = "acme/blog", "other/shop", "third/shop", "fourth/shop", "fifth/blog"
    for name in names:
        github.create_repo(name)
    blog, *shops, elsewhere = [api.github.repo(await api.github.find_repo(n)) for n in names]
    answered = threading.Event()
    fault = github.faults.before("GET", "/shop/labels", answered.wait, times=None)

    async with api.github.connected():
        hanging = asyncio.gather(*(labels(each) for each in (api, *shops) for _ in range(60)))
        try:
            async with asyncio.timeout(15):
                while fault.hits < 100:  # So many would fill httpx's usual pool.
                    await asyncio.sleep(0.01)
                assert (await labels(blog), await labels(elsewhere)) == ([], [])
        finally:
            answered.set()
            await hanging


async def test_a_snapshot_sends_last_times_reads_at_once_and_each_only_once(github, shop, api):
    async def observe():
        async with api.github.snapshots.take("subject"):
            await api.describe()
            return await labels(api), await labels(api)

    await observe()
    shop.label("new")
    together = threading.Barrier(2, timeout=15)
    github.faults.before("GET", "", together.wait, times=None)

    assert await observe() == (["new"], ["new"])
    assert asked(github) == [200, 200]


async def test_a_snapshot_drops_what_it_read_under_a_name_that_has_moved(github, shop, api):
    async def observe():
        async with api.github.snapshots.take("subject"):
            await api.describe()
            return await labels(api)

    shop.label("ours")
    await observe()
    shop.rename("store")

    assert await observe() == ["ours"]
    assert api.repo.name == "acme/store"


async def test_a_snapshot_reads_no_later_page_ahead(github, shop, api):
    add_labels(shop, 150)
    for _ in range(2):
        async with api.github.snapshots.take("subject"):
            await labels(api)
    github.requests.clear()

    async with api.github.snapshots.take("subject"):
        while not asked(github):
            await asyncio.sleep(0.01)
        await api.describe()
        assert len(asked(github)) == 1
        assert len(await labels(api)) == 150
