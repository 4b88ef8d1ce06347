from base64 import b64encode

import pytest

from bot.workspace.leaks import Leak, find_leaks

TOKEN = "ghs_made.up/token0123456789"
KEY = "-----BEGIN TEST KEY-----\n" + "Ab1+" * 16 + "\n" + "Cd2/" * 16 + "\n-----END TEST KEY-----\n"
SECRETS = [TOKEN, KEY, ""]


@pytest.mark.parametrize(
    "content",
    [
        f"token = '{TOKEN}'",
        b"\0\xff" + TOKEN.encode(),
        TOKEN.encode().hex(),
        *(b64encode(f"{before}{TOKEN}!".encode()) for before in ("", "a", "ab")),
        KEY.replace("\n", "\\n"),
    ],
)
async def test_a_secret_is_found_although_a_later_commit_deletes_it(origin, mirror, content):
    base, leaky = origin.head, origin.commit({"notes": content})
    head = origin.commit({"notes": None})
    assert await find_leaks(mirror, base, head, SECRETS) == (Leak(leaky, "notes"),)


async def test_a_secret_in_a_name_or_a_message_is_found_and_not_repeated(origin, mirror):
    base = origin.head
    origin.commit({TOKEN: "shop\n"})
    named, told = origin.head, origin.commit(message=f"Use {TOKEN}")
    assert await find_leaks(mirror, base, told, SECRETS) == (Leak(named, None), Leak(told, None))


async def test_a_side_branch_is_searched_even_if_its_merge_dropped_it(origin, mirror):
    base = origin.head
    origin.git("switch", "--orphan", "side")
    leaky = origin.commit({"notes": TOKEN})
    origin.git("switch", "main")
    origin.git("merge", "--strategy=ours", "--allow-unrelated-histories", "side")
    assert await find_leaks(mirror, base, origin.head, SECRETS) == (Leak(leaky, "notes"),)


async def test_clean_commits_pass_whatever_came_before_them(origin, mirror):
    base = origin.commit({"old": TOKEN})
    origin.commit({"docs": "A key starts with\n-----BEGIN TEST KEY-----\n"})
    assert await find_leaks(mirror, base, origin.pin("library", "1" * 40), SECRETS) == ()
