"""Requests and their withdrawal, through HTTP. More cases are in tests/pipeline/delivery."""

import pytest

from tests.features.delivery.shop import SETTINGS


def test_a_label_by_someone_who_cannot_write_is_withdrawn(shop):
    shop.repo.roles["helper"] = "triage"
    pull = shop.open()
    pull.check("test")
    pull.label("deliver", by="helper")

    assert "**Withdrawn.** helper has no write access" in shop.comment(pull)
    assert (pull.merged, pull.labels) == (False, [])


def test_an_app_counts_as_a_writer_only_if_it_is_trusted(shop):
    pull = shop.open()
    pull.check("test")
    pull.label("deliver", by="renovate[bot]")
    assert "`deliver.trusted_apps`" in shop.comment(pull)

    shop.configure(trusted_apps=["renovate"])
    pull.label("deliver", by="renovate[bot]")
    assert shop.state(pull) == "delivered"


@pytest.mark.parametrize("mishap", ["hold", "drop"])
def test_a_strangers_push_withdraws_it_whatever_becomes_of_the_webhook(shop, mishap):
    pull = shop.labelled(by="outsider")
    getattr(shop.github.webhooks, mishap)("pull_request")
    pull.push(by="outsider", author="maintainer")
    pull.check("test")
    shop.autoloop.jump(301)
    shop.github.webhooks.release()

    assert shop.state(pull) == "withdrawn"
    assert "new commits" in shop.comment(pull)
    assert (pull.merged, pull.labels) == (False, [])


def test_a_push_just_after_the_label_is_not_covered_by_it(shop):
    pull = shop.open(by="outsider")
    shop.github.webhooks.hold()
    pull.label("deliver", by="maintainer")
    pull.push(by="outsider")
    pull.check("test")
    shop.github.webhooks.release(reverse=True)

    assert shop.state(pull) == "withdrawn"
    assert not pull.merged


@pytest.mark.parametrize("evidence", ["webhook", "activity"])
def test_a_writers_push_moves_the_request_to_the_new_commit(shop, evidence):
    pull = shop.labelled(by="outsider")
    if evidence == "webhook":
        shop.github.faults.answer("GET", "/activity", 404, times=None)
    else:
        shop.github.webhooks.drop("pull_request")
    head = pull.push(by="maintainer")
    pull.check("test")
    shop.autoloop.jump(301)

    told = shop.why(pull)
    assert (told["status"], told["head_sha"]) == ("delivered", head)


def test_a_push_of_an_agents_work_withdraws_it(shop):
    pull = shop.labelled()
    pull.push(by=shop.github.app.login)
    pull.check("test")

    assert "An agent's work added new commits" in shop.comment(pull)
    assert not pull.merged


@pytest.mark.parametrize(
    ("act", "said"),
    [
        (lambda pull: pull.close(by="writer"), "was closed"),
        (lambda pull: pull.comment("/autoloop stop", by="writer"), "writer stopped it"),
        (lambda pull: pull.repo.roles.pop("maintainer"), "maintainer has no write access"),
    ],
    ids=["closed", "stopped", "demoted"],
)
def test_what_withdraws_a_delivery(shop, act, said):
    pull = shop.labelled()
    act(pull)
    shop.autoloop.settle()
    pull.check("test")

    assert said in shop.comment(pull)
    assert (shop.state(pull), pull.merged, pull.labels) == ("withdrawn", False, [])
    assert shop.our_check(pull) == "cancelled"


def test_a_label_that_is_yet_to_be_removed_does_not_start_it_again(shop):
    pull = shop.labelled()
    shop.github.faults.answer("DELETE", "/labels/", 500, times=None)
    assert shop.autoloop.cli("stop", "acme/shop#1").status == 0
    pull.check("test")
    pull.label("bug", by="maintainer")

    assert (shop.state(pull), pull.merged) == ("withdrawn", False)


def test_a_new_label_starts_it_again_in_the_same_comment(shop):
    pull = shop.labelled(by="outsider")
    pull.push(by="outsider")
    pull.check("test")
    assert shop.state(pull) == "withdrawn"

    pull.label("deliver", by="maintainer")
    assert shop.comment(pull).startswith("**Delivered.**")


def test_the_command_works_as_the_label(shop):
    pull = shop.open(by="outsider")
    pull.comment("/autoloop deliver", by="maintainer")
    assert (shop.state(pull), pull.labels) == ("blocked at checks", ["deliver"])

    pull.unlabel("deliver", by="writer")
    assert shop.state(pull) == "withdrawn"


def test_a_forks_head_that_cannot_be_dated_needs_vouching_for(shop):
    shop.github.faults.answer("GET", "/activity", 404, times=None)
    pull = shop.open(by="outsider")
    pull.check("test")
    pull.comment("/autoloop deliver", by="maintainer")
    assert f"`/autoloop deliver {pull.head_sha}`" in shop.comment(pull)
    assert not pull.merged

    pull.comment("/autoloop deliver 0000000", by="maintainer")
    assert "and not `0000000` as asked" in shop.comment(pull)

    pull.comment(f"/autoloop deliver {pull.head_sha}", by="maintainer")
    assert shop.state(pull) == "delivered"


def test_a_command_does_not_cover_what_a_stranger_pushes_before_it_arrives(shop):
    pull = shop.open(by="outsider")
    shop.github.webhooks.hold()
    pull.comment("/autoloop deliver", by="maintainer")
    shop.autoloop.jump(5)
    pull.push(by="outsider")
    pull.check("test")
    shop.github.webhooks.release()

    assert (shop.state(pull), pull.merged) == ("withdrawn", False)


def test_the_default_branchs_settings_rule(shop):
    shop.configure(checks=["slow"])
    pull = shop.green(files={SETTINGS: "deliver: {checks: none}\n"})

    assert "Waiting for `slow`" in shop.comment(pull)


def test_broken_settings_block_that_repository_until_they_are_mended(shop):
    shop.repo.commit({SETTINGS: "deliver:\n  chekcs: test\n"})
    pull = shop.green()
    comment = shop.comment(pull)
    assert all(part in comment for part in ("Blocked", "autoloop.yml", "line 2", "`checks`"))
    assert not pull.merged

    shop.configure()
    assert shop.state(pull) == "delivered"


def test_the_owners_settings_are_inherited(github, shop):
    github.create_repo("acme/.github", {SETTINGS: "deliver: {label: ship it}\n"})
    pull = shop.green()
    assert not pull.merged

    pull.label("ship it", by="maintainer")
    assert (shop.state(pull), pull.labels) == ("delivered", ["deliver", "delivered"])


def test_a_repository_that_is_off_is_left_alone(shop):
    shop.repo.commit({SETTINGS: "mode: off\n"})
    pull = shop.green()

    assert (pull.merged, pull.app_comments) == (False, [])


def test_a_stop_that_overtakes_its_request_still_stops_it(shop):
    pull = shop.open()
    pull.check("test")
    shop.github.webhooks.hold()
    pull.comment("/autoloop deliver", by="maintainer")
    pull.comment("/autoloop stop", by="maintainer")
    shop.github.webhooks.release(reverse=True)
    assert (shop.state(pull), pull.merged) == ("withdrawn", False)

    pull.comment("/autoloop deliver", by="maintainer")
    assert shop.state(pull) == "delivered"


@pytest.mark.parametrize("by", ["comment", "operator"])
def test_a_stop_also_ends_a_label_that_was_added_again_before_it(shop, by):
    pull = shop.labelled()
    shop.github.webhooks.hold("pull_request")
    pull.unlabel("deliver", by="maintainer")
    pull.label("deliver", by="maintainer")
    shop.autoloop.jump(2)
    shop.github.faults.answer("DELETE", "/labels/", 500, times=None)
    if by == "comment":
        pull.comment("/autoloop stop", by="writer")
    else:
        assert shop.autoloop.cli("stop", "acme/shop#1").status == 0
    shop.autoloop.settle()
    shop.github.webhooks.release()
    assert shop.state(pull) == "withdrawn"
    pull.check("test")
    assert (shop.state(pull), pull.merged) == ("withdrawn", False)

    pull.unlabel("deliver", by="maintainer")
    pull.label("deliver", by="maintainer")
    assert shop.state(pull) == "delivered"


def test_a_stop_that_only_the_merge_finds_spares_a_request_written_after_it(shop):
    pull = shop.labelled()
    shop.autoloop.jump(2)
    shop.github.webhooks.hold("issue_comment")
    pull.comment("/autoloop stop", by="writer")
    shop.autoloop.jump(2)
    pull.comment("/autoloop deliver", by="maintainer")
    shop.autoloop.jump(2)
    shop.github.faults.answer("DELETE", "/labels/", 500, times=None)
    pull.check("test")
    shop.autoloop.settle()
    assert not pull.merged

    shop.github.webhooks.release(reverse=True)
    assert shop.autoloop.until(lambda: pull.merged, "the merge")


def test_an_old_stop_does_not_silence_the_withdrawal_of_a_later_request(shop):
    pull = shop.labelled()
    pull.comment("/autoloop stop", by="writer")
    assert shop.state(pull) == "withdrawn"
    shop.autoloop.jump(2)
    shop.repo.roles["helper"] = "triage"
    pull.label("deliver", by="helper")

    assert "helper has no write access" in shop.comment(pull)
    [told] = [each.body for each in pull.app_comments if each.body.startswith("@helper")]
    assert "**Withdrawn.** helper has no write access" in told


@pytest.mark.parametrize("events_too", [False, True])
def test_a_label_that_github_is_slow_to_show_is_not_lost(shop, events_too):
    pull = shop.open()
    pull.check("test")
    shop.autoloop.settle()
    if events_too:
        shop.github.faults.answer("GET", "/issues/1/events$", 200, body=[])
    shop.github.faults.answer("GET", "/pulls/1$", 200, body=pull.full_json())
    pull.label("deliver", by="maintainer")

    assert shop.autoloop.until(lambda: pull.merged, "the merge")


def test_our_own_label_is_not_taken_for_a_removal_while_it_does_not_show(shop):
    pull = shop.open()
    shop.github.faults.answer("GET", "/pulls/1$", 200, body=pull.full_json(), times=None)
    pull.comment("/autoloop deliver", by="maintainer")
    shop.autoloop.settle()
    shop.github.faults.clear()
    pull.check("test")

    assert shop.autoloop.until(lambda: pull.merged, "the merge")


def test_an_earlier_withdrawal_does_not_take_a_new_requests_label(shop):
    pull = shop.labelled(by="outsider")
    shop.github.faults.answer("DELETE", "/labels/", 502, times=None)
    pull.push(by="outsider")
    assert shop.state(pull) == "withdrawn"

    pull.comment(f"/autoloop deliver {pull.head_sha}", by="maintainer")
    shop.autoloop.settle()
    shop.github.faults.clear()
    shop.autoloop.jump(70)
    assert (shop.state(pull), pull.labels) == ("blocked at checks", ["deliver"])


def test_copilot_is_an_app_although_its_login_does_not_say_so(shop):
    pull = shop.open()
    pull.check("test")
    pull.label("deliver", by="Copilot")
    assert "add `copilot` to `deliver.trusted_apps`" in shop.comment(pull)

    shop.configure(trusted_apps=["Copilot"])
    pull.label("deliver", by="Copilot")
    assert shop.state(pull) == "delivered"


def test_a_token_that_is_refused_ends_no_delivery_and_frees_no_line(github, shop):
    shop.deploys()
    pull = shop.green()
    refusal = {"message": "The `acme` organization has an IP allow list enabled."}
    github.faults.answer("POST", "access_tokens", 403, body=refusal, times=None)
    shop.autoloop.restart()
    shop.autoloop.wait(70)
    assert shop.why(pull)["status"] in ("waiting", "blocked")

    github.faults.clear()
    shop.release(pull.merge_sha)
    shop.autoloop.wait(400)
    assert shop.state(pull) == "delivered"
