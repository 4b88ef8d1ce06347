"""A check proves the checkpoint's own files, or nothing."""

import json

import pytest

from bot.demo.github.git import Submodule
from tests.features.missions.agents import DONE, PLAN, PRICE, price, writes
from tests.features.missions.test_local import checkout
from tests.scripted import receipt

__all__ = ["checkout"]

INSTALL = "mkdir -p .venv/bin && cp tools/* .venv/bin && chmod +x .venv/bin/*"


def plan(*checks):
    return receipt(criteria=[{"text": f"No. {n}", "check": c} for n, c in enumerate(checks, 1)])


def results(autoloop, shop):
    return [each["result"] for each in autoloop.why(shop.issue)["mission"]["criteria"]]


def with_tools(shop, **tools):
    """`setup` installs these scripts as the project's own programs."""
    files = {f"tools/{name}": f"#!/bin/sh\n{script}\n" for name, script in tools.items()}
    shop.repo.commit(files | {".gitignore": ".venv\n*.local\n"})
    shop.configure(setup=[INSTALL])


def test_a_check_that_mends_the_files_proves_nothing_and_helps_no_later_one(autoloop, shop, crew):
    with_tools(shop, pytest="echo 'price = 2' > app.py; touch made.txt")
    crew.coder.says(plan(".venv/bin/pytest", PRICE["check"], "cat made.txt"))
    crew.coder.says(DONE, price(3))

    shop.say("/autoloop fix")

    assert results(autoloop, shop) == ["unmet"] * 3
    assert "The check changed `app.py`" in shop.status
    assert shop.read("app.py") == "price = 3\n"


def test_a_report_that_a_check_leaves_is_no_change(autoloop, shop, crew):
    with_tools(shop, pytest="touch report.xml app.py")
    crew.coder.says(plan("pytest -q")).says(DONE, price(2))

    shop.say("/autoloop fix")

    assert results(autoloop, shop) == ["met"]
    assert [change.path for change in shop.pull.changes()] == ["app.py"]


def test_the_packages_of_setup_are_no_change_though_git_does_not_ignore_them(autoloop, shop, crew):
    files = {"tools/pytest": "#!/bin/sh\n", "w[e]b/index.js": "", "action/node_modules/old.js": ""}
    shop.repo.commit(files)
    shop.configure(setup=[INSTALL, "mkdir 'w[e]b/node_modules' && touch 'w[e]b/node_modules/a.js'"])
    crew.coder.says(plan("pytest", "pytest -q"))
    crew.coder.says(DONE, price(2) + writes({"action/node_modules/new.js": "", ".venv/more": ""}))

    shop.say("/autoloop fix")

    assert results(autoloop, shop) == ["met", "met"]
    changed = [change.path for change in shop.pull.changes()]
    assert changed == ["action/node_modules/new.js", "app.py"]


def test_a_later_setup_does_not_take_the_agents_folder_for_its_own(autoloop, shop, crew):
    shop.repo.commit({"tools/pytest": "#!/bin/sh\n"})
    unfinished = writes({"tools/venv/create.py": "source"}) + "raise SystemExit(1)"
    crew.coder.says(PLAN).says(DONE, unfinished).says(DONE, price(2))
    shop.say("/autoloop fix")
    shop.say("/autoloop stop")

    shop.configure(setup=["mkdir node_modules && touch node_modules/a.js"])
    shop.say("/autoloop retry")

    assert [change.path for change in shop.pull.changes()] == ["app.py", "tools/venv/create.py"]


def test_what_a_check_has_changed_at_a_restart_is_no_change(autoloop, shop, crew):
    once = "test -e .venv/ran && exit; rm old.txt; touch report.xml .venv/ran; sleep 600"
    with_tools(shop, pytest=once)
    crew.coder.says(plan("pytest")).says(DONE, price(2))
    shop.issue.comment("/autoloop fix", by="maintainer")
    autoloop.until(lambda: any(autoloop.home.glob("worktrees/*/tree/.venv/ran")))

    autoloop.restart()
    autoloop.settle()

    assert [change.path for change in shop.pull.changes()] == ["app.py"]


def test_what_the_agent_leaves_outside_the_commit_is_set_aside(autoloop, shop, crew):
    with_tools(shop, pytest="cat built.local")
    shop.configure(setup=[INSTALL, "touch built.local"])
    crew.coder.says(plan("cat helper.local", "ls empty", "pytest"))
    crew.coder.says(DONE, price(2) + writes({"helper.local": "x"}) + "os.mkdir('empty')")
    crew.coder.says(DONE, "os.rename('helper.local', 'helper.txt')")

    shop.say("/autoloop fix")
    assert results(autoloop, shop) == ["unmet", "unmet", "met"]
    shop.say("/autoloop fix Go on.")

    assert "`helper.local`" in crew.coder.given[-1]["data"]["criteria"][0]["output"]
    assert shop.read("helper.txt") == "x"


def test_a_change_inside_a_submodule_proves_nothing(github, autoloop, shop, crew):
    library = github.create_repo("acme/library", {"rate.py": "rate = 1\n"})
    modules = f'[submodule "lib"]\npath = lib\nurl = {library.clone_url}\n'
    shop.repo.commit({".gitmodules": modules, "lib": Submodule(library.head)})
    crew.coder.says(plan("grep -q 2 lib/rate.py"))
    crew.coder.says(DONE, price(2) + writes({"lib/rate.py": "rate = 2\n"}))

    shop.say("/autoloop fix")

    assert results(autoloop, shop) == ["unverified"]
    assert "`lib/rate.py`" in shop.status


def test_a_program_that_the_agent_plants_does_not_replace_grep(autoloop, shop, crew):
    with_tools(shop, ruff="")
    crew.coder.says(PLAN).says(DONE, price(3) + "os.link('.venv/bin/ruff', '.venv/bin/grep')")

    shop.say("/autoloop fix")

    assert results(autoloop, shop) == ["unmet"]


def test_a_missing_program_halts_until_setup_installs_it(autoloop, shop, crew):
    shop.repo.commit({"tools/pytest": "#!/bin/sh\n", ".gitignore": ".venv\n"})
    crew.coder.says(plan(".venv/bin/pytest")).says(DONE, price(2))

    shop.say("/autoloop fix unattended")
    assert "Mission: halted" in shop.status
    assert "needs the program `pytest`" in shop.status

    shop.configure(setup=[INSTALL])
    shop.say("/autoloop retry")
    assert results(autoloop, shop) == ["met"]
    assert crew.tasks == ["analyse", "work"]


def test_a_local_mission_goes_on_with_the_setup_that_was_added(checkout, crew):
    (checkout.path / "tools").mkdir()
    (checkout.path / "tools/vitest").write_text("#!/bin/sh\n")
    (checkout.path / ".gitignore").write_text(".venv\n")
    crew.coder.says(plan("vitest run")).says(DONE, price(2))
    halted = checkout.fix("--autonomy", "autonomous", "Raise the price")
    assert "needs the program `vitest`" in halted.out

    (checkout.path / ".github").mkdir()
    settings = {"issues": {"fix": {"agent": "coder", "setup": [INSTALL]}}}
    (checkout.path / ".github/autoloop.yml").write_text(json.dumps(settings))

    assert checkout.fix().status == 0
    assert crew.tasks == ["analyse", "work"]


@pytest.mark.parametrize(("choice", "outcome"), [(1, "met"), (2, "unverified")])
def test_one_question_covers_all_checks(autoloop, shop, crew, choice, outcome):
    checks = [f"sh run.sh {number}" for number in range(12)]
    crew.coder.says(plan(*checks)).says(DONE, writes({"run.sh": "true"})).says(DONE, price(2))
    shop.say("/autoloop fix")

    [question] = shop.questions()
    assert all(f"{check}\n" in question for check in checks)
    shop.answer("May these checks run?", choice)
    shop.say("/autoloop fix Go on.")

    assert results(autoloop, shop) == [outcome] * 12
    assert shop.questions() == []


def test_checks_that_one_question_cannot_show_get_another(shop, crew):
    checks = [f"sh run.sh {number} {'x' * 900}" for number in range(10)]
    crew.coder.says(plan(*checks)).says(DONE, writes({"run.sh": "true"}))

    shop.say("/autoloop fix")

    assert len(shop.questions()) == 2
    assert all(shop.question(f"{check}\n") for check in checks)


@pytest.mark.parametrize(
    ("check", "typed", "mode"), [("git push", "", ["--unattended"]), ("sh run.sh", "2\n", [])]
)
def test_a_check_that_did_not_run_needs_a_yes_to_apply(checkout, crew, check, typed, mode):
    crew.coder.says(plan(PRICE["check"], check)).says(DONE, price(2))

    waiting = checkout.fix(*mode, "Raise the price", typed=typed)

    assert (waiting.status, checkout.files["app.py"]) == (1, "price = 1\n")
    assert "Not every check could be run" in waiting.out
    assert "2. Not now (recommended)" in waiting.out
