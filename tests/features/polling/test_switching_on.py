import shutil
from functools import partial
from unittest import mock

import pytest

from bot.app.store import open_store
from tests.features.polling.webhooks import ASK, ROUND, write_settings, writes


@pytest.fixture(params=["webhooks", "polling"], autouse=True)
def source(request):
    if request.param == "polling":
        request.getfixturevalue("polling")


def ask_twice(shop, repo):
    """Ask for a delivery by a label on one pull request, and by a command on another."""
    pulls = [repo.open_pull_request(by="writer", files={name: ""}) for name in ("a", "b")]
    shop.autoloop.github.clock.shift(2)
    for pull in pulls:
        pull.check("test")
    pulls[0].label("deliver", by="maintainer")
    pulls[1].comment("/autoloop deliver", by="maintainer")
    shop.autoloop.github.webhooks.wait()
    shop.autoloop.jump(5)
    return pulls


def assert_only_asking_again_starts_them(shop, labelled, commanded):
    labelled.label("bug", by="maintainer")
    commanded.comment("Any news?", by="writer")
    shop.autoloop.wait(2 * ROUND)
    assert [(pull.merged, pull.app_comments) for pull in (labelled, commanded)] == [(False, [])] * 2
    assert "add the label again" in shop.why(labelled)["facts"][-1]["text"]

    labelled.unlabel("deliver", by="maintainer")
    labelled.label("deliver", by="maintainer")
    commanded.comment("/autoloop deliver", by="maintainer")
    shop.autoloop.wait(2 * ROUND)
    assert (labelled.merged, commanded.merged) == (True, True)


@pytest.mark.parametrize("before", ["never", "deselected"])
def test_what_is_from_before_the_installation_starts_nothing(github, autoloop, shop, before):
    repo = github.create_repo("acme/blog", writers=["maintainer", "writer"], installed=False)
    write_settings(repo)
    if before == "deselected":
        github.install(repo)
        autoloop.jump(ROUND)
        github.deselect(repo)
        autoloop.jump(ROUND)
    pulls = ask_twice(shop, repo)
    github.install(repo)

    assert_only_asking_again_starts_them(shop, *pulls)


@pytest.mark.parametrize(
    ("mode", "where"), [("off", "own"), ("shadow", "own"), ("shadow", "owner")]
)
def test_what_is_from_before_a_change_of_mode_starts_nothing(github, autoloop, shop, mode, where):
    """The service is down throughout, so it never sees the earlier mode."""
    holder = shop.repo if where == "own" else github.create_repo("acme/.github")
    autoloop.jump(ROUND)
    autoloop.stop()
    write_settings(holder, mode=mode)
    pulls = ask_twice(shop, shop.repo)
    write_settings(holder)
    autoloop.start()

    assert_only_asking_again_starts_them(shop, *pulls)


def test_the_label_for_a_fix_counts_only_once_the_repository_is_on(autoloop, shop, agent):
    agent.says(ASK)
    fixing = {"fix": {"agent": "triager"}}
    early, timely = (shop.repo.open_issue("The cart is empty", by="writer") for _ in range(2))
    autoloop.jump(ROUND)
    autoloop.stop()
    write_settings(shop.repo, mode="off", issues=fixing)
    early.label("autoloop", by="maintainer")
    autoloop.jump(5)
    write_settings(shop.repo, issues=fixing)
    timely.label("autoloop", by="maintainer")
    autoloop.start()
    autoloop.wait(ROUND)

    assert [each["data"]["issue"]["number"] for each in agent.given] == [timely.number]
    assert "before the repository was switched on" in autoloop.cli("why", "acme/shop#1").out


def test_a_label_just_after_switching_on_counts_whatever_is_pushed_next(autoloop, shop):
    write_settings(shop.repo, mode="shadow")
    autoloop.jump(ROUND)
    autoloop.stop()
    write_settings(shop.repo)
    pulls = ask_twice(shop, shop.repo)
    for number in range(11):
        shop.repo.commit({"news.md": str(number)})
    autoloop.start()
    autoloop.wait(5)

    assert [pull.merged for pull in pulls] == [True, True]


def test_what_is_from_the_time_of_autoloop_shadow_starts_nothing(autoloop, shop):
    autoloop.env["AUTOLOOP_SHADOW"] = "1"
    autoloop.restart()
    autoloop.stop()
    pulls = ask_twice(shop, shop.repo)
    del autoloop.env["AUTOLOOP_SHADOW"]
    autoloop.start()

    assert_only_asking_again_starts_them(shop, *pulls)


@pytest.mark.databases("sqlite")
def test_what_is_from_before_a_restore_starts_nothing(github, autoloop, shop, tmp_path):
    autoloop.jump(ROUND)
    autoloop.stop()
    assert autoloop.cli("backup", tmp_path / "backup").status == 0
    pulls = ask_twice(shop, shop.repo)
    with mock.patch("bot.app.store.open_store", partial(open_store, clock=autoloop.now)):
        assert autoloop.cli("restore", tmp_path / "backup").status == 0
    autoloop.start()

    assert_only_asking_again_starts_them(shop, *pulls)


@pytest.mark.databases("sqlite")
def test_a_new_home_does_not_replay_an_old_apps_history(autoloop, shop):
    autoloop.stop()
    pulls = ask_twice(shop, shop.repo)
    autoloop.jump(2 * 3600)
    shutil.rmtree(autoloop.home)
    autoloop.home.mkdir(mode=0o700)
    autoloop.start()

    assert_only_asking_again_starts_them(shop, *pulls)


@pytest.mark.parametrize("mode", ["shadow", "off"])
def test_a_write_that_was_ordered_before_the_mode_changed_is_not_made(github, autoloop, shop, mode):
    autoloop.jump(ROUND)
    github.faults.answer("POST", "/comments$", 500, times=None)
    pull = shop.labelled()
    autoloop.jump(ROUND)
    write_settings(shop.repo, mode=mode)
    autoloop.settle()
    github.faults.clear()
    github.requests.clear()
    autoloop.jump(11)
    autoloop.wait(6 * 60)

    assert (writes(github), pull.app_comments) == ([], [])
    assert "Withdrawn" in autoloop.cli("why", f"acme/shop#{pull.number}").out


def test_a_label_from_before_it_meant_delivery_starts_nothing(autoloop, shop):
    pull = shop.open()
    pull.check("test")
    pull.label("ready", by="maintainer")
    autoloop.wait(2 * ROUND)
    shop.configure(label="ready")
    pull.label("bug", by="helper")
    autoloop.wait(2 * ROUND)
    assert (pull.merged, pull.app_comments) == (False, [])

    pull.unlabel("ready", by="maintainer")
    pull.label("ready", by="maintainer")
    autoloop.wait(2 * ROUND)
    assert pull.merged


def test_an_early_label_does_not_renew_a_delivery_that_is_under_way(autoloop, shop):
    pull = shop.labelled(by="outsider")
    autoloop.jump(ROUND)
    autoloop.stop()
    write_settings(shop.repo, mode="shadow")
    pull.unlabel("deliver", by="maintainer")
    pull.push(by="outsider")
    pull.check("test")
    autoloop.jump(5)
    pull.label("deliver", by="maintainer")
    autoloop.jump(5)
    write_settings(shop.repo)
    autoloop.start()
    autoloop.wait(2 * ROUND)

    assert (shop.state(pull), pull.merged) == ("withdrawn", False)


@pytest.mark.parametrize("told_by", ["autoloop.yml", "autoloop.yaml", "the owner"])
def test_a_second_settings_file_does_not_end_shadow_mode(github, autoloop, shop, told_by):
    files = {f".github/{name}": "deliver: {}\n" for name in ("autoloop.yml", "autoloop.yaml")}
    if told_by == "the owner":
        write_settings(github.create_repo("acme/.github"), mode="shadow")
    else:
        files[f".github/{told_by}"] = "mode: shadow\n"
    shop.repo.commit(files)
    autoloop.jump(ROUND)
    github.requests.clear()
    shop.green().comment("/autoloop help", by="maintainer")
    autoloop.wait(ROUND)

    assert writes(github) == []
