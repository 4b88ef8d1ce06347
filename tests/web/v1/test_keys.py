from starlette.requests import Request

from bot.secrets import Scrubber
from bot.web.bearer import owner_key
from bot.web.bodies import Rejected


def check(hub, header):
    request = Request({"type": "http", "headers": [(b"authorization", header.encode())]})
    try:
        return hub.call(owner_key(hub.context.store, request)).name
    except Rejected as rejected:
        return rejected.status


def test_a_key_is_printed_once_and_works_until_it_is_revoked(hub):
    [secret] = hub.cli("key", "create", "laptop").out.splitlines()

    assert check(hub, f"Bearer {secret}") == "laptop"
    assert secret not in hub.cli("key", "list").out
    assert all(secret.encode() not in file.read_bytes() for file in hub.home.glob("autoloop.db*"))
    assert secret not in Scrubber([]).scrub(f"curl -H 'X: {secret}'")

    assert hub.cli("key", "revoke", "laptop").status == 0
    assert check(hub, f"Bearer {secret}") == 401
    assert hub.cli("key", "list", "--json").json == {"keys": []}


def test_a_sources_key_is_no_owners(hub):
    secret = hub.cli("key", "create", "shop", "--source", "商店").out.strip()

    assert check(hub, f"bearer {secret}") == 403


def test_no_empty_or_foreign_key_passes(hub):
    hub.cli("key", "create", "laptop")

    for header in ("", "Bearer", "Bearer  ", "Basic YTpi", "Bearer alk_"):
        assert check(hub, header) == 401, header


def test_a_name_is_given_once_and_an_empty_source_makes_no_owner(hub):
    hub.cli("key", "create", "laptop")

    assert "already" in hub.cli("key", "create", "laptop").err
    assert hub.cli("key", "create", "shop", "--source", "").status == 2
    assert hub.cli("key", "revoke", "shop").status == 1


def test_a_key_has_one_role_and_is_an_owners_by_default(hub):
    hub.cli("key", "create", "laptop")
    hub.cli("key", "create", "screen", "--role", "viewer")
    hub.cli("key", "create", "till", "--source", "shop")

    assert hub.cli("key", "create", "both", "--source", "shop", "--role", "viewer").status == 2
    assert "metrics" in hub.cli("key", "create", "odd", "--role", "admin").err
    roles = {key["name"]: key["role"] for key in hub.cli("key", "list", "--json").json["keys"]}
    assert roles == {"laptop": "owner", "screen": "viewer", "till": "source"}
