"""`issues.fix.verify`: the repository's own checks, which the agent can't choose."""

import pytest

from tests.features.missions.agents import DONE, PLAN, price, tries

TIDY = "cat app.py | grep -q tidy || (echo It is not tidy; exit 1)"


def test_a_failing_command_sends_the_work_back_with_its_output(shop, crew):
    shop.configure(verify=[TIDY])
    crew.coder.says(PLAN).says(DONE, price(2)).says(DONE, price("2  # tidy"))

    shop.say("/autoloop fix")

    [shown] = crew.coder.given[-1]["data"]["verify"]
    assert (shown["result"], "It is not tidy" in shown["output"]) == ("unmet", True)
    assert (shop.read("app.py"), shop.questions()) == ("price = 2  # tidy\n", [])
    assert shop.pull.body.count("- ✅") == 2


def test_one_that_still_fails_after_the_last_round_is_pushed_only_after_a_yes(shop, crew):
    shop.configure(verify=TIDY, max_rounds=1)
    crew.coder.says(PLAN).says(DONE, price(2))

    shop.say("/autoloop fix")

    assert shop.pushed == []
    shop.answer("own checks fails", 1)
    assert "- ❌" in shop.pull.body


def test_an_unattended_agent_may_run_one_exactly_as_it_is_written(shop, crew):
    command = "echo ran | tee ran.txt"
    shop.configure(verify=[command])
    work = tries(command) + tries("echo ran | tee other.txt")
    work += "print(sorted(os.listdir()), file=open('seen.txt', 'w'))" + price(2)
    crew.coder.says(PLAN).says(DONE, work)

    shop.say("/autoloop fix unattended")
    shop.answer("Open a draft", 1)

    assert ("ran.txt" in shop.read("seen.txt"), shop.read("other.txt")) == (True, None)


@pytest.mark.parametrize("command", ["git push origin HEAD", "cat .env"])
def test_the_guards_limits_hold_for_them(shop, crew, command):
    shop.configure(verify=[command])
    crew.coder.says(PLAN).says(DONE, price(2))

    shop.say("/autoloop fix")

    assert ("❔" in shop.status, shop.pushed) == (True, [])
    shop.answer("May this check run?", 2)
    assert (shop.pushed, len(shop.questions())) == ([], 1)
    assert shop.question("could not be run")
