"""What an agent is given of a failed check."""

import pytest

from bot.features.delivery.checks import read_checks
from bot.github.client import GitHub
from bot.github.job_logs import LONGEST_LOG, MOST_LOGS, read_logs, tidy_log
from bot.secrets import Scrubber
from bot.settings.operator import OperatorSettings

SECRET = "correct-horse-battery-staple"
scrub = Scrubber([SECRET]).scrub
TIME = "2027-01-02T03:04:05.1234567Z "


@pytest.mark.parametrize(
    ("log", "tidy"),
    [
        ("", ""),
        (f"\ufeff{TIME}one\n{TIME}\x1b[31mtwo\x1b[0m\n", "one\ntwo\n"),
        (f"key={SECRET}\n", "key=[redacted]\n"),
        (f"{TIME}{SECRET[:9]}\n{TIME}{SECRET[9:]}\n", "[redacted]\n"),
        (f"{SECRET[:9]}\x1b[1m{SECRET[9:]}", "[redacted]"),
    ],
)
def test_a_log_is_tidied_and_scrubbed(log, tidy):
    assert tidy_log(log, scrub) == tidy


def test_a_secret_at_the_cut_does_not_survive_in_part():
    tidy = tidy_log("." * 500 + SECRET + "." * (LONGEST_LOG - 15), scrub)

    assert "staple" not in tidy
    assert tidy.startswith("[autoloop: the beginning of this log is left out.]")


def test_the_start_of_a_partial_download_is_dropped_however_much_is_scrubbed():
    tidy = tidy_log(f"{SECRET[9:]} ghp_{'a' * 500_000} and then the test failed", scrub, True)

    assert "staple" not in tidy
    assert tidy.endswith("the test failed")


async def test_each_kind_of_check_gives_its_log_or_says_why_not(github, tmp_path):
    shop = github.create_repo("acme/shop", private=True)
    commit = shop.at(shop.head)
    run = commit.workflow()
    run.job("long", "failure", log="passed\n" * 400_000 + f"FAILED with {SECRET}")
    run.job("expired", "failure", log=None)
    commit.check("other app", "failure").describe({"output": {"title": "T", "summary": "S"}})
    commit.status("status", "failure")
    keys = github.app_id, github.private_key
    client = GitHub(OperatorSettings(tmp_path, *keys, github_api_url=github.url), scrub)
    api = client.repo(await client.find_repo("acme/shop"))
    checks, _ = await read_checks(api, shop.head)

    logs = dict(zip([check.name for check in checks], await read_logs(api, checks), strict=True))

    assert logs["long"].endswith("passed\nFAILED with [redacted]\n")
    assert len(logs["long"]) < LONGEST_LOG + 100
    assert "410. The log may have expired" in logs["expired"]
    assert logs["other app"] == "T\n\nS"
    assert "commit status" in logs["status"]
    [download] = github.world.log_storage.requests
    assert "authorization" not in download.headers

    many = await read_logs(api, [checks[-1]] * (10 * MOST_LOGS))
    assert sum("Only the logs of the first" in log for log in many) == 9 * MOST_LOGS
