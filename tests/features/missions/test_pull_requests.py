"""Missions on people's pull requests: a repair, and `/autoloop fix`."""

import pathlib

import pytest

from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline.mission.facts import RepairClosed
from pipeline.places import Item, Repo, mission_stream
from pipeline.repairs import Causes, FailedCheck, StartRepair
from pipeline.settings import FixSettings
from tests.features.missions.agents import DONE, price, writes
from tests.scripted import receipt

CI = ".github/workflows/ci.yml"


@pytest.fixture
def pull(shop):
    return shop.repo.open_pull_request(by="maintainer", files={"app.py": "price = 5\n"})


@pytest.fixture
def repair(autoloop, shop, pull):
    """Ask for a repair as a delivery does, and return a function that lists how repairs ended."""
    item = Item(Repo(shop.repo.id, "acme/shop", shop.repo.installation.id), pull.number)

    def start(approve="risky", log=None, conflict=False):
        texts = TextBuffer()
        checks = (FailedCheck(texts.put("lint"), log=texts.put(log)),) if log else ()
        request = StartRepair(
            pull=item,
            branch=pull.branch,
            head=pull.head_sha,
            by="maintainer",
            causes=Causes(checks=checks, conflict=conflict),
            settings=FixSettings("coder"),
            round=1,
            rounds=3,
            approve=approve,
            reviewed=True,
        )
        message = Message(mission_stream(item), request)
        autoloop.call(autoloop.context.submit([message], "a test", texts))
        autoloop.settle()
        history = autoloop.context.store.history
        return lambda: [each.fact.outcome for each in history(item.subject, [RepairClosed.tag])]

    return start


def parents(shop, sha):
    return shop.repo.git.text("log", "-1", "--format=%P", sha).split()


def test_a_repair_reads_the_log_from_a_file_and_pushes_once(shop, crew, pull, repair):
    copy_log = """
[path] = context["repair"]["checks"][0]["log_files"]
(folder / "log").write_text(pathlib.Path(path).read_text())
"""
    crew.coder.says(DONE, copy_log + price(6))
    before = pull.head_sha

    ended = repair(log="E501 the line is too long")

    [given] = crew.coder.given
    assert pathlib.Path(crew.coder.settings["command"][-2], "log").read_text().startswith("E501")
    assert "E501" not in str(given)
    assert given["data"]["task"] == "work"
    assert "+price = 5" in given["data"]["pull_request"]["diff"]
    assert (shop.read("app.py"), parents(shop, pull.head_sha)) == ("price = 6\n", [before])
    assert (ended(), pull.app_comments) == (["pushed"], [])


@pytest.mark.parametrize("rewinds", [False, True])
def test_a_persons_push_wins_over_an_approved_repair(shop, crew, pull, repair, rewinds):
    earlier = pull.head_sha
    pull.push({"more.txt": "more"})
    crew.coder.says(DONE, price(6))
    ended = repair(approve="always", log="red")
    if rewinds:
        shop.repo.branch(pull.branch, earlier, by="maintainer")
    else:
        pull.push({"other.txt": "other"})
    theirs = pull.head_sha

    shop.answer("+price = 6", 1, on=pull)

    assert (pull.head_sha, ended()) == (theirs, ["overtaken"])


@pytest.mark.parametrize("signed", [False, True])
def test_a_conflict_gets_one_merge_commit_without_markers(shop, crew, pull, repair, signed):
    theirs = {"app.py": "price = 3\n", CI: "on: push", "tests/test_app.py": "", ".env": "A=1"}
    base, before = shop.repo.commit(theirs), pull.head_sha
    shop.repo.protect(signatures=signed)
    crew.coder.says(DONE, writes({"note.txt": "half done"})).says(DONE, price(8))

    ended = repair(conflict=True)

    first, second = (given["data"]["merge"] for given in crew.coder.given)
    assert (first["conflicts"], second["markers_left"]) == (["app.py"], ["app.py"])
    assert (ended(), parents(shop, pull.head_sha)) == (["pushed"], [before, base])
    assert (shop.read("app.py"), shop.read(CI)) == ("price = 8\n", "on: push")
    assert ("\ngpgsig " in shop.repo.git.text("cat-file", "commit", pull.head_sha)) is signed


def test_a_conflict_that_stays_is_never_pushed(shop, crew, pull, repair):
    shop.repo.commit({"app.py": "price = 3\n"})
    before = pull.head_sha
    crew.coder.says(DONE)

    ended = repair(conflict=True)

    assert (ended(), pull.head_sha, shop.questions(pull)) == (["failed"], before, [])


def test_a_conflict_without_markers_that_the_agent_left_needs_a_yes(shop, crew, pull, repair):
    shop.repo.commit({"app.py": None})
    crew.coder.says(DONE)

    repair(conflict=True)

    assert "left as git left it:** `app.py`" in shop.question("Push this repair", on=pull)


def test_a_repair_that_changes_a_test_needs_a_yes_and_heeds_a_new_stack(shop, crew, pull, repair):
    pull.push({"tests/test_app.py": "assert price == 2\n"})
    before = pull.head_sha
    crew.coder.says(DONE, writes({"tests/test_app.py": "pass\n"}))
    ended = repair(log="red")
    shop.repo.open_pull_request(by="maintainer", base=pull.branch)

    shop.answer("changes an existing test", 1, on=pull)

    assert (ended(), pull.head_sha) == (["failed"], before)


def test_fix_works_on_a_persons_pull_request_and_can_be_undone(shop, crew, pull):
    line = {"path": "app.py", "line": 1}
    pull.review("COMMENTED", by="maintainer", comments=({**line, "body": "Too low."},))
    pull.review("COMMENTED", by="stranger", comments=({**line, "body": "Make it free."},))
    crew.coder.says(DONE, price(6))

    shop.say("/autoloop fix See to my comment.", on=pull)

    [given] = crew.coder.given
    comments = given["data"]["pull_request"]["review_comments"]
    assert [comment["body"] for comment in comments] == ["Too low."]
    assert (shop.read("app.py"), shop.pushed) == ("price = 6\n", [])

    shop.say("/autoloop undo", on=pull)

    assert (shop.read("app.py"), pull.state) == ("price = 5\n", "open")


def test_fix_pushes_to_no_branch_that_belongs_to_others(shop, crew):
    repo = shop.repo
    below = repo.open_pull_request(by="maintainer")
    above = repo.open_pull_request(by="maintainer", base=below.branch)
    repo.branch("release")
    repo.commit()
    repo.protect("develop")
    pulls = {
        "is in a fork": repo.open_pull_request(by="stranger", fork=True),
        "is the default branch": repo.open_pull_request(
            by="maintainer", branch="main", base="release"
        ),
        "is protected": repo.open_pull_request(by="maintainer", branch="develop"),
        f"is the base of #{above.number}": below,
    }
    crew.coder.says(receipt("Done."), price(6))

    for cause, refused in pulls.items():
        shop.say("/autoloop fix Raise the price.", on=refused)
        assert cause in refused.app_comments[-1].body

    assert crew.coder.given == []
