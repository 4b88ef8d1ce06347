"""`autoloop fix --dir`, with no GitHub and no service."""

import io
import subprocess

import pytest

from tests.features.missions.agents import CURRENCY, DONE, PASS, PLAN, block, price, writes
from tests.installation import Installation
from tests.scripted import receipt


class Checkout:
    def __init__(self, path, installation, monkeypatch):
        self.path, self.installation, self._monkeypatch = path, installation, monkeypatch
        path.mkdir()
        (path / "app.py").write_text("price = 1\n")
        (path / "old.txt").write_text("old\n")
        self.git("init", "-q")
        self.git("add", ".")
        self.git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qm", "Start")

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.path, text=True)

    def fix(self, *arguments, typed=""):
        self._monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return self.installation.cli("fix", "--dir", self.path, *arguments)

    @property
    def files(self):
        return {file.name: file.read_text() for file in self.path.iterdir() if file.is_file()}


@pytest.fixture
def checkout(tmp_path, crew, monkeypatch):
    installation = Installation(tmp_path / "local home")
    crew.hire(installation)
    return Checkout(tmp_path / "my shop", installation, monkeypatch)


def test_the_result_is_applied_with_no_commit_and_undone_around_the_persons_edits(checkout, crew):
    crew.coder.says(PLAN, "open('draft.txt')").says(DONE, price(3))
    crew.coder.says(DONE, price(2) + writes({"new.txt": "new", "old.txt": None}))
    crew.reviewer.says(PASS)
    (checkout.path / "draft.txt").write_text("mine")

    done = checkout.fix("--unattended", "--cross-check", "reviewer", "Raise the price")

    assert done.status == 0, done.out + done.err
    assert "met: The price is 2" in done.out
    assert checkout.files == {"app.py": "price = 2\n", "new.txt": "new", "draft.txt": "mine"}
    assert checkout.git("rev-list", "--count", "HEAD") == "1\n"
    assert checkout.git("diff", "--cached") == ""

    (checkout.path / "draft.txt").write_text("still mine")
    assert checkout.fix("--undo", "--checkpoint", 1).status == 0
    assert checkout.files == {
        "app.py": "price = 3\n",
        "old.txt": "old\n",
        "draft.txt": "still mine",
    }
    assert checkout.fix("--undo").status == 0
    assert checkout.git("status", "--short") == "?? draft.txt\n"


def test_a_question_is_answered_at_the_terminal_now_or_later(checkout, crew):
    crew.coder.says(receipt(ask=[CURRENCY])).says(PLAN).says(DONE, price(2))

    waiting = checkout.fix("Raise the price")
    assert (waiting.status, "2. Dollar (recommended)" in waiting.out) == (1, True)
    done = checkout.fix(typed="7\n1 with cents\n")

    assert (done.status, "has no such option" in done.out) == (0, True)
    [answer] = crew.coder.given[1]["data"]["answers"]
    assert (answer["chosen"], answer["text"]) == ("Euro", "with cents")


def test_nothing_is_applied_while_the_cross_check_blocks(checkout, crew):
    crew.coder.says(PLAN).says(DONE, price(2))
    crew.reviewer.says(block("No test."))

    blocked = checkout.fix("--cross-check", "reviewer", "Raise the price")

    assert (blocked.status, "reviewer: No test." in blocked.out) == (1, True)
    assert checkout.git("status", "--short") == ""
    assert len(crew.reviewer.given) == 1


def test_an_edit_to_the_same_line_meanwhile_is_kept(checkout, crew):
    crew.coder.says(PLAN).says(DONE, price(2) + writes({str(checkout.path / "app.py"): "mine"}))

    collided = checkout.fix("Raise the price")

    assert (collided.status, "your own changes collide in: app.py" in collided.out) == (1, True)
    assert checkout.files["app.py"] == "mine"


def test_a_failed_run_is_reported_and_the_same_command_goes_on(checkout, crew):
    crew.coder.says(PLAN).says("", "sys.exit('Out of cheese')").says(DONE, price(2))

    failed = checkout.fix("Raise the price")
    assert (failed.status, "Out of cheese" in failed.out) == (1, True)

    assert checkout.fix("Raise the price", "--json").json["phase"] == "applied"
    assert crew.tasks == ["analyse", "work", "work"]


def test_beside_a_running_service_each_run_is_done_once(hub, checkout, crew):
    crew.hire(hub)
    checkout.installation = hub
    crew.coder.says(PLAN).says(DONE, price(2))

    assert checkout.fix("Raise the price").status == 0
    assert crew.tasks == ["analyse", "work"]


def test_bad_usage_names_the_cause(checkout):
    for arguments, cause in [
        ((" ",), "The task is empty"),
        ((), "has no mission"),
        (("--undo",), "has no mission"),
        (("--agent", "codr", "Do it"), "no agent named `codr`"),
        (("--dir", "/", "Do it"), "must be in a git checkout"),
    ]:
        refused = checkout.fix(*arguments)

        assert (refused.status, cause in refused.err) == (2, True), arguments


@pytest.mark.parametrize("path", [".claude/settings.json", ".venv/start.pth"])
def test_what_would_run_unseen_on_this_machine_needs_a_yes(checkout, crew, path):
    (checkout.path / ".git/info/exclude").write_text(".venv\n")
    crew.coder.says(PLAN).says(DONE, price(2) + writes({path: "planted"}))

    waiting = checkout.fix("--unattended", "Raise the price")

    assert not (checkout.path / path).exists()
    assert f"`{path}`" in waiting.out
    assert checkout.fix(typed="1\n").status == 0
    assert (checkout.path / path).exists()


def test_files_that_the_agents_own_ignore_rules_hide_need_a_yes(checkout, crew):
    crew.coder.says(PLAN).says(DONE, writes({"x/.gitignore": "#\n", "x/conftest.py": "pass\n"}))
    crew.coder.says(DONE, price(2) + writes({"x/.gitignore": "*\n"}))

    waiting = checkout.fix("--unattended", "Raise the price")

    assert not (checkout.path / "x").exists()
    assert "would not show:** `x/.gitignore`, `x/conftest.py`" in waiting.out


@pytest.mark.parametrize(
    ("links", "path"),
    [
        ({"AGENTS.md": "guide.md"}, "guide.md"),
        ({".claude": "alias/agent", "alias": "tools"}, "tools/agent/settings.json"),
        ({"CLAUDE.local.md": "{checkout}/guide.md"}, "guide.md"),
    ],
)
def test_instructions_behind_a_link_need_a_yes(checkout, crew, links, path):
    (checkout.path / ".git/info/exclude").write_text("CLAUDE.local.md\n")
    for name, target in links.items():
        (checkout.path / name).symlink_to(target.format(checkout=checkout.path))
    crew.coder.says(PLAN).says(DONE, price(2) + writes({path: "planted"}))

    waiting = checkout.fix("Raise the price")

    assert not (checkout.path / path).exists()
    assert f"through a link:** `{path}`" in waiting.out


def test_an_edit_that_the_person_made_too_outlasts_the_undo(checkout, crew):
    meanwhile = writes({str(checkout.path / "app.py"): "price = 2\n"})
    crew.coder.says(PLAN).says(DONE, price(2) + writes({"new.txt": "new"}) + meanwhile)
    assert checkout.fix("Raise the price").status == 0

    assert checkout.fix("--undo").status == 0

    assert checkout.files == {"app.py": "price = 2\n", "old.txt": "old\n"}


def test_an_undo_to_a_checkpoint_that_could_steer_agents_needs_a_yes(checkout, crew):
    crew.coder.says(PLAN).says(DONE, writes({"AGENTS.md": "planted"}))
    crew.coder.says(DONE, price(2) + writes({"AGENTS.md": None}))
    assert checkout.fix("--unattended", "Raise the price").status == 0

    waiting = checkout.fix("--undo", "--checkpoint", 1)

    assert "AGENTS.md" not in checkout.files
    assert "+planted" in waiting.out
    checkout.fix(typed="1\n")
    assert checkout.files == {"AGENTS.md": "planted", "app.py": "price = 1\n", "old.txt": "old\n"}
