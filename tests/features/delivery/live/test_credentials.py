"""Where the operator's credential goes. Every server here is the test's own, on loopback."""

import json

import pytest

from bot.errors import BadUsage
from bot.features.delivery.live import probe as probing
from bot.features.delivery.live.credentials import credentials_of
from bot.features.delivery.live.probe import NotShown, probe
from bot.settings.rules import normalise, read_rules
from pipeline.settings import LiveSettings
from tests.features.delivery.live.test_probe import LOOPBACK, lookups, serve  # noqa: F401

# ruff: noqa: F811
TOKEN = "s3cr3t/t0ken+4711"
ENTRY = {
    "url": "https://shop.example/version",
    "headers": {"Authorization": "Bearer ${VERSION_TOKEN}"},
    "repos": ["acme/*"],
}


def rules(environ=None, **keys):
    entry = {key: value for key, value in (ENTRY | keys).items() if value is not None}
    environ = {"VERSION_TOKEN": TOKEN} if environ is None else environ
    return read_rules(json.dumps({"probes": [entry]}).encode(), "rules.json", environ)


async def probe_with(operators_url, url=None, repository="acme/shop", hosts=LOOPBACK, **how):
    credentials = credentials_of(rules(url=operators_url), repository)
    return await probe(LiveSettings(url or operators_url, **how), hosts, credentials)


@pytest.mark.parametrize(
    ("url", "repository", "is_sent"),
    [
        ("http://shop.test:{port}/version", "acme/shop", True),
        ("http://SHOP.test:{port}/version#top", "ACME/Shop", True),
        ("http://shop.test:{port}/version", "acme-fans/shop", False),
        ("http://shop.test:{port}/version/../admin", "acme/shop", False),
        ("http://shop.test:{port}/version/%2e%2e/admin", "acme/shop", False),
        ("http://shop.test:{port}/version/more", "acme/shop", False),
        ("http://shop.test:{port}/version;admin", "acme/shop", False),
        ("http://shop.test:{port}/version?page=admin", "acme/shop", False),
        ("http://shop.test.other.test:{port}/version", "acme/shop", False),
        ("http://shop.test@other.test:{port}/version", "acme/shop", False),
        ("http://ann@shop.test:{port}/version", "acme/shop", False),
    ],
)
async def test_it_goes_only_to_that_address(serve, lookups, url, repository, is_sent):
    site = await serve(b"abc1234")
    operators_url = f"http://shop.test:{site.port}/version"
    await probe_with(operators_url, url.format(port=site.port), repository)

    [request] = site.requests
    assert (f"Authorization: Bearer {TOKEN}\r\n" in request) == is_sent


async def test_it_follows_no_redirect_to_another_port(serve):
    other = await serve(b"abc1234")
    site = await serve(status=302, Location=other.url)

    assert (await probe_with(site.url)).value == "abc1234"
    assert (TOKEN in site.requests[0], TOKEN in other.requests[0]) == (True, False)


async def test_a_redirect_that_holds_it_is_not_followed(serve):
    other = await serve(b"abc1234")
    site = await serve(status=302, Location=f"{other.url}?token=s3cr3t%2ft0ken%2b4711")

    assert "credential" in (await probe_with(site.url)).problem
    assert other.requests == []


async def test_plain_http_is_only_for_private_hosts(serve, monkeypatch):
    site = await serve(b"abc1234")
    monkeypatch.setattr(probing, "may_reach", lambda *_: True)  # As if the address were public.

    assert "AUTOLOOP_PRIVATE_HOSTS" in (await probe_with(site.url, hosts=[])).problem
    assert site.requests == []


@pytest.mark.parametrize(
    "echo",
    [TOKEN, TOKEN.replace("/", r"\/"), TOKEN.replace("+", r"\u002B"), "s3cr3t&#x2F;t0ken+4711"],
)
async def test_no_pattern_cuts_a_piece_out_of_an_echo(serve, echo):
    site = await serve(f'{{"you sent": "{echo}"}}'.encode())
    shown = await probe_with(site.url, pattern=r': "(.{5})')
    assert isinstance(shown, NotShown) or shown.value == "[reda"


async def test_an_answer_with_an_echo_still_shows_its_version(serve):
    site = await serve(json.dumps({"sent": TOKEN, "commit": "abc1234"}).encode(), X_Sent=TOKEN)
    assert (await probe_with(site.url, field="commit")).value == "abc1234"
    assert (await probe_with(site.url, header="X-Sent")).value == "[redacted]"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"repos": None}, "repos"),
        ({"repos": []}, "repos"),
        ({"repos": ["acme"]}, "OWNER/REPO"),
        ({"url": "https://ann:pw@shop.example/"}, "user name"),
        ({"url": "https://*.example/version"}, "one exact address"),
        ({"headers": {"Host": "other.example"}}, "set by autoloop"),
        ({"headers": {"X-Key": f"{TOKEN}\nX-Other: 1"}}, "one line"),
    ],
)
def test_a_bad_entry_is_refused_without_quoting_the_credential(keys, cause):
    with pytest.raises(BadUsage, match=cause) as error:
        rules(**keys)
    assert TOKEN not in str(error.value)


@pytest.mark.parametrize("environ", [{}, {"VERSION_TOKEN": "two\nlines"}])
def test_an_entry_whose_variable_is_unusable_is_left_out(environ):
    read = rules(environ)
    assert (read.probes, "VERSION_TOKEN" in read.warnings[0]) == ((), True)


@pytest.mark.parametrize(("hosts", "warnings"), [("", 1), ("shop.test", 0), ("10.0.0.0/8", 0)])
def test_plain_http_to_an_unlisted_host_is_a_warning(hosts, warnings):
    environ = {"VERSION_TOKEN": TOKEN, "AUTOLOOP_PRIVATE_HOSTS": hosts}
    assert len(rules(environ, url="http://shop.test/version").warnings) == warnings


def test_its_parts_are_secrets_but_a_plain_word_is_not():
    headers = {"Authorization": "Basic YW5uOmh1bnRlcjIy", "Cookie": "id=4711-0815", "X-Env": "live"}
    secrets = rules(headers=headers).secrets()
    assert secrets >= {"YW5uOmh1bnRlcjIy", "hunter22", "4711-0815"}
    assert "live" not in secrets


def test_check_does_not_print_it():
    data = json.dumps({"probes": [ENTRY | {"headers": {"X-Key": TOKEN}}]}).encode()
    assert normalise(data, "rules.json")["probes"][0]["headers"] == {"X-Key": "***"}
