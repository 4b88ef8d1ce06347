import json
from base64 import b64encode, encodebytes, urlsafe_b64encode
from random import Random
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.secrets import Scrubber

SECRET = 'wh/sec+ret "é?>>~ 42'
BODY = encodebytes(Random(1).randbytes(600)).decode()
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}-----END RSA PRIVATE KEY-----"
JWT = "eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiIxMjM0NSJ9." + "c2ln-_" * 40


@pytest.mark.parametrize(
    "form",
    [
        SECRET,
        quote(SECRET, safe=""),
        quote_plus(SECRET),
        json.dumps(SECRET)[1:-1],
        b64encode(SECRET.encode()).decode(),
        urlsafe_b64encode(SECRET.encode()).decode(),
    ],
)
def test_a_held_secret_goes_in_every_form(form):
    assert Scrubber([SECRET]).scrub(f"a {form}\nb {form}.") == "a [redacted]\nb [redacted]."


@pytest.mark.parametrize("before", ["", "x", "xy", "x-access-token:"])
def test_a_secret_inside_longer_wrapped_base64_goes(before):
    encoded = encodebytes(f"{before}{PEM}\n".encode()).decode()
    assert len(Scrubber([PEM]).scrub(encoded)) < 45


def test_one_line_of_our_key_goes_without_its_header():
    line = BODY.splitlines()[3]
    assert Scrubber([PEM]).scrub(f"4: {line}\n") == "4: [redacted]\n"


@pytest.mark.parametrize(
    "token",
    [
        "ghp_" + "a1B2" * 9,
        "ghs_12345_" + JWT,
        "github_pat_" + "11AB_cd" * 11,
        JWT,
        PEM,
        PEM.replace("\n", "\\n"),
        PEM[:300],
        "sk-ant-api03-" + "Ab_-" * 20,
        "sk-" + "0f" * 16,
        "AIza" + "x" * 35,
    ],
    ids=lambda token: token[:12],
)
def test_what_is_shaped_like_a_secret_goes(token):
    assert Scrubber([]).scrub(f"Got {token}. Then on.") == "Got [redacted]. Then on."


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("at 'https://x-access-token:abc@host/o/r'", "at 'https://[redacted]@host/o/r'"),
        ("https://token@host/", "https://[redacted]@host/"),
        ("postgresql://me:p@ss@db/app", "postgresql://[redacted]@db/app"),
        ("AUTHORIZATION: basic eC1hY2Nlc3MtdG9rZW46YWJj", "AUTHORIZATION: basic [redacted]"),
    ],
)
def test_credentials_go_and_the_address_stays(text, scrubbed):
    assert Scrubber([]).scrub(text) == scrubbed


@pytest.mark.parametrize("margin", ["+", "-", "> ", "# ", '  "'])
def test_a_key_goes_whatever_stands_before_its_lines(margin):
    scrubbed = Scrubber([]).scrub(margin + PEM.replace("\n", f"\n{margin}"))
    assert not any(line in scrubbed for line in BODY.splitlines())


def test_ordinary_text_stays():
    text = (
        "ssh://git@host/r https://host:8080/@me a task-runner-with-a-very-long-name ghs_ tokens\n"
        "A key starts with -----BEGIN PRIVATE KEY----- and 1 more line."
    )
    assert Scrubber(["", " ", "1"]).scrub(text) == text


def test_overlapping_secrets_leave_nothing_of_either():
    assert Scrubber(["abcdefgh", "efghijkl"]).scrub("abcdefghijkl!") == "[redacted]!"


def test_only_held_secrets_count_as_found():
    assert Scrubber([SECRET]).finds_held_secret(f"{SECRET} = x")
    assert not Scrubber([SECRET]).finds_held_secret(PEM)


@pytest.mark.parametrize("piece", ["eyJ", "://a", "a:", "-----BEGIN PRIVATE KEY----- ", "-", "\n"])
def test_a_megabyte_of_near_misses_comes_through(piece):
    text = "http://" + piece * (1_000_000 // len(piece))
    assert Scrubber([SECRET]).scrub(text) == text


@given(st.text(), st.text("ABC123/+", min_size=6), st.text())
def test_a_secret_goes_whatever_surrounds_it(before, secret, after):
    assert secret not in Scrubber([secret]).scrub(before + secret + after)
