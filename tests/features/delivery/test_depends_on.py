"""`Depends-On`, through HTTP. The tables are in tests/pipeline/delivery."""

from contextlib import closing

import pytest

from tests.features.delivery.shop import Shop, Site


@pytest.fixture
def make_api(github, autoloop):
    with closing(Site()) as site:
        yield lambda **options: Shop(github, autoloop, site, "acme/api", **options)


def test_a_client_waits_for_its_api_in_another_repository(shop, make_api):
    api = make_api()
    api.deploys()
    route = api.green()
    client = shop.green(body=f"Uses the new route.\n\nDepends-On: {route.html_url}")
    assert shop.state(client) == "waiting at merge"
    assert "acme/api#1, which is merged, but not live yet" in shop.comment(client)

    earlier = api.site.version
    api.release(route.merge_sha)
    shop.autoloop.wait(60)
    assert client.merged

    api.release(earlier)
    late = shop.green(body="Depends-On: acme/api#1")
    assert shop.state(late) == "blocked at merge"
    assert "reverted or rolled back" in shop.comment(late)


def test_a_change_that_was_merged_by_hand_must_be_live_too(shop, make_api):
    api = make_api()
    api.deploys()
    sha = api.open().merge(by="maintainer")
    client = shop.green(body="Depends-On: acme/api#1")
    assert not client.merged

    api.site.version = sha
    shop.autoloop.wait(65)
    assert not client.merged
    shop.autoloop.wait(25)
    assert client.merged


def test_a_public_pull_request_learns_nothing_of_a_private_one(shop, make_api):
    api = make_api(private=True)
    api.open(body="Depends-On: acme/shop#1")
    api.open().close(by="writer")
    names = ("acme/api#1", "acme/api#2", "acme/api#3", "acme/nothing#1")

    told = [shop.why(shop.green(body=f"Depends-On: {name}")) for name in names]
    assert [(each["status"], each["reason"]) for each in told] == [
        ("waiting", f"It depends on {name}, and waits for it.") for name in names
    ]


def test_what_blocks_is_named(shop, github):
    github.create_repo("other/api", {"a": "1"}).open_pull_request(by="admin").merge(by="admin")
    shop.open().close(by="writer")
    shop.open(body="Depends-On: #3")
    causes = {
        "#2": "acme/shop#3 → acme/shop#2 → acme/shop#3",
        "#1": "closed without being merged",
        "#99": "no such pull request",
        "other/api#1": "outside this installation",
    }
    for name, cause in causes.items():
        told = shop.why(shop.green(body=f"Depends-On: {name}"))
        assert (told["status"], cause in told["reason"]) == ("blocked", True), told["reason"]


def test_only_a_writer_removes_a_dependency(shop):
    shop.open()
    client = shop.green(by="stranger", body="Depends-On: #1")
    client.edit(body="", by="stranger")
    assert shop.state(client) == "waiting at merge"
    assert "only somebody with write access" in shop.comment(client)

    client.edit(body="Depends-On: #1", by="stranger")
    client.edit(body="", by="maintainer")
    assert shop.state(client) == "delivered"
