"""Taking work back, without losing anything of a person's."""

import pytest

from tests.features.missions.agents import DONE, PLAN, price, writes

SHUFFLE = writes({"new.txt": "new", "old.txt": None})


@pytest.fixture
def two_rounds(crew):
    crew.coder.says(PLAN).says(DONE, price(3)).says(DONE, price(2) + SHUFFLE)


@pytest.fixture
def published(shop, two_rounds):
    shop.say("/autoloop fix")
    shop.say("/autoloop fix Go on.")


def files(shop):
    return [shop.read(name) for name in ("app.py", "new.txt", "old.txt")]


def test_the_whole_task_is_taken_back_and_can_be_started_anew(shop, crew, published):
    shop.say("/autoloop undo", on=shop.pull)

    assert files(shop) == ["price = 1\n", None, "old\n"]
    assert shop.pull.state == "closed"
    assert "Mission: ended" in shop.status

    crew.coder.says(PLAN).says(DONE, price(2))
    shop.say("/autoloop fix")
    assert (shop.pull.number, shop.read("app.py")) == (3, "price = 2\n")


def test_peoples_commits_outlast_an_undo_to_a_checkpoint_and_to_the_start(shop, published):
    theirs = shop.pull.push({"theirs.txt": "mine"}, by="maintainer")

    shop.say("/autoloop undo 1")
    assert files(shop) == ["price = 3\n", None, "old\n"]
    shop.say("/autoloop undo")

    assert [change.path for change in shop.pull.changes()] == ["theirs.txt"]
    assert theirs in [commit.sha for commit in shop.pull.commits()]
    assert shop.pull.state == "open"


def test_an_undo_that_collides_with_a_persons_commit_changes_nothing(shop, published):
    theirs = shop.pull.push({"app.py": "price = 5\n"}, by="maintainer")

    shop.say("/autoloop undo")

    assert shop.pull.head_sha == theirs
    assert "Nothing was taken back" in shop.status


def test_work_that_was_never_pushed_leaves_no_trace_in_the_history(shop, crew, two_rounds):
    shop.say("/autoloop fix unattended")
    shop.say("/autoloop undo 3")
    assert "The latest is 2" in shop.reply

    shop.say("/autoloop undo 1")
    shop.answer("taken back to checkpoint 1", 1)

    assert crew.tasks == ["analyse", "work", "work"]
    assert files(shop) == ["price = 3\n", None, "old\n"]
    assert len(shop.pull.commits()) == 1


def test_an_undo_comes_before_a_push_that_still_waits(github, autoloop, shop, crew):
    crew.coder.says(PLAN).says(DONE, price(2))
    github.faults.answer("GET", "/pulls", 500, times=None)
    shop.say("/autoloop fix")

    shop.say("/autoloop undo")
    github.faults.clear()
    autoloop.wait(600)

    assert shop.pushed == []
    assert "Mission: ended" in shop.status


def test_an_undo_to_unattended_work_that_nobody_saw_needs_a_yes(shop, crew):
    crew.coder.says(PLAN).says(DONE, writes({"conftest.py": "print('unseen')\n"}))
    crew.coder.says(DONE, price(2) + writes({"conftest.py": None}))
    shop.say("/autoloop fix unattended")
    shop.answer("Open a draft", 1)
    shop.say("/autoloop unattended off")

    shop.say("/autoloop undo 1")

    assert shop.read("conftest.py") is None
    assert "print('unseen')" in shop.question("Push this")
    shop.answer("Push this", 1)
    assert shop.read("conftest.py")


def test_a_change_that_a_person_pushed_first_outlasts_the_undo(shop, crew):
    shop.configure(autonomy="cautious")
    crew.coder.says(PLAN).says(DONE, price(2))
    crew.coder.says(DONE, writes({"new.txt": "new", "old.txt": "fixed\n"}))
    shop.say("/autoloop fix")
    shop.answer("Open a draft", 1)
    shop.say("/autoloop fix More.")
    shop.pull.push({"old.txt": "fixed\n"}, by="maintainer")
    shop.answer("Push this", 1)
    shop.answer("Push this", 1)
    assert shop.read("new.txt")

    shop.say("/autoloop undo")

    assert files(shop) == ["price = 1\n", None, "fixed\n"]
