"""A `login` is lent to one turn at a time, and what a turn renews comes back."""

import asyncio
import json

import pytest

from tests.agents.turns import shell

RENEW = """n=$(tr -dc 0-9 < ~/login.json); sleep 0.3
echo "{\\"token\\": \\"$((n + 1))\\"}" > ~/login.json"""


async def test_two_turns_never_spend_the_same_refresh_token(host):
    login = host.root / "login.json"
    login.write_text('{"token": "1"}')
    agent = shell(RENEW, login=str(login))

    await asyncio.gather(*(host.turn(agent, home=host.root / name) for name in ("one", "two")))

    assert json.loads(login.read_text()) == {"token": "3"}


LENT = {"oauth": {"token": "old", "expires": 1, "plan": None}}


@pytest.mark.parametrize(
    ("returned", "kept"),
    [
        (
            {"oauth": {"token": "new", "expires": 2.5, "plan": "max", "scopes": ["a"]}, "at": "x"},
            {"oauth": {"token": "new", "expires": 2.5, "plan": "max", "scopes": ["a"]}, "at": "x"},
        ),
        ({"oauth": {"token": "new"}}, {"oauth": {"token": "new", "expires": 1, "plan": None}}),
        (
            {"oauth": {"token": "new"}, "https://other.invalid": {"type": "wellknown"}},
            {"oauth": {"token": "new", "expires": 1, "plan": None}},
        ),
        ({**LENT, "apiKey": "planted"}, LENT),
        ({"oauth": {"token": "", "expires": 0}}, LENT),
        ({"oauth": "gone"}, LENT),
        ([], LENT),
    ],
)
async def test_a_renewal_may_add_values_but_no_account_and_takes_none_away(host, returned, kept):
    login = host.root / "login.json"
    login.write_text(json.dumps(LENT))

    await host.turn(shell('echo "$1" > ~/login.json', json.dumps(returned), login=str(login)))

    assert json.loads(login.read_text()) == kept
