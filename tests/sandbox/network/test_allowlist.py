"""What a list admits. These are pure functions, so no address here is connected to."""

import pytest

from bot.sandbox.network.allowlist import Allowlist, Destination
from bot.sandbox.network.upstream import upstream_for


def to(address):
    return Destination.of(f"//{address}")


@pytest.mark.parametrize(
    ("entry", "address", "admitted"),
    [
        ("python", "pypi.org:443", True),
        ("Python", "PyPI.org.:443", True),
        ("python", "pypi.org:22", False),
        ("python", "upload.pypi.org:443", False),
        ("python", "registry.npmjs.org:443", False),
        ("example.com", "example.com:8443", True),
        ("example.com", "www.example.com:443", False),
        ("example.com:443", "example.com:80", False),
        ("*.example.com", "a.b.example.com:443", True),
        ("*.example.com", "example.com:443", False),
        ("*.example.com", "badexample.com:443", False),
        ("*.example.com", "a.example.com.example.net:443", False),
        ("10.0.0.5:5432", "10.0.0.5:5432", True),
        ("10.0.0.5:5432", "10.0.0.5:22", False),
        ("10.0.0.5:5432", "[::ffff:10.0.0.5]:5432", True),
        ("10.0.0.5:5432", "167772165:5432", False),
        ("10.0.0.0/24:443", "10.0.0.9:443", True),
        ("10.0.0.0/24:443", "10.0.1.9:443", False),
        ("[fd00::5]:443", "[fd00:0::5]:443", True),
        ("[fd00::5]", "[fd00::6]:443", False),
        ("example.com", "93.184.216.34:443", False),
        ("127.0.0.1:8000", "localhost:8000", False),
    ],
)
def test_a_destination_must_be_listed(entry, address, admitted):
    assert Allowlist((entry,)).admits(to(address)) is admitted


@pytest.mark.parametrize(
    "address",
    [
        "example.net\0.example.com:443",
        "example.net%00.example.com:443",
        "example.net\\.example.com:443",
        "a b.example.com:443",
        "a..example.com:443",
        ".example.com:443",
        "bücher.example.com:443",
        f"{'a' * 64}.example.com:443",
        "[fe80::1%eth0]:443",
        "example.com",
        "example.com:0",
        "example.com:70000",
        ":443",
    ],
)
def test_a_host_that_could_be_read_in_two_ways_is_no_destination(address):
    with pytest.raises(ValueError, match=r"."):
        to(address)


@pytest.mark.parametrize(
    "resolved",
    [
        *("127.0.0.1", "127.8.8.8", "0.0.0.0", "10.0.0.5", "172.16.0.1", "192.168.1.1"),
        *("169.254.169.254", "168.63.129.16", "100.100.100.200", "192.0.0.192", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fd00:ec2::254", "::ffff:127.0.0.1", "::ffff:169.254.169.254"),
        *("64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::1", "::127.0.0.1"),
    ],
)
def test_a_listed_name_may_not_lead_to_a_private_address(resolved):
    assert not Allowlist(("example.com",)).admits_address(to("example.com:443"), resolved)


@pytest.mark.parametrize(
    ("also_listed", "resolved", "admitted"),
    [
        ("python", "93.184.216.34", True),
        ("python", "2606:2800:220:1::1", True),
        ("10.0.0.5", "10.0.0.5", True),
        ("10.0.0.5:443", "::ffff:10.0.0.5", True),
        ("10.0.0.5:5432", "10.0.0.5", False),
        ("10.0.0.0/8", "169.254.169.254", False),
    ],
)
def test_a_listed_name_may_lead_to_a_public_or_listed_address(also_listed, resolved, admitted):
    allowlist = Allowlist(("example.com", also_listed))
    assert allowlist.admits_address(to("example.com:443"), resolved) is admitted


def test_the_model_may_be_private_but_only_on_its_own_port():
    allowlist = Allowlist((), (to("gateway.corp:4000"),))
    assert allowlist.admits(to("gateway.corp:4000"))
    assert allowlist.admits_address(to("gateway.corp:4000"), "10.0.0.5")
    assert not allowlist.admits(to("gateway.corp:22"))
    assert not allowlist.admits(to("10.0.0.5:4000"))


@pytest.mark.parametrize(
    ("address", "no_proxy", "direct"),
    [
        ("pypi.org:443", "", False),
        ("127.0.0.1:8000", "", True),
        ("pypi.org:443", "*", True),
        ("pkg.corp.example:443", "a.example, .corp.example", True),
        ("pkg.corp.example:443", "*.corp.example:443", True),
        ("pkg.corp.example:443", "corp.example:80", False),
        ("notcorp.example:443", "corp.example", False),
        ("10.0.0.5:5432", "10.0.0.0/8", True),
        ("10.0.0.5:5432", "10.0.0.6", False),
    ],
)
def test_no_proxy_names_what_skips_the_operators_proxy(address, no_proxy, direct):
    variables = {"https_proxy": "proxy.corp:3128", "no_proxy": no_proxy}
    assert (upstream_for(to(address), "https", variables) is None) is direct


def test_a_proxy_that_cannot_be_used_is_not_bypassed():
    with pytest.raises(ConnectionError, match="must have an http:// or https:// address"):
        upstream_for(to("pypi.org:443"), "https", {"all_proxy": "socks5://proxy.corp:1080"})
