import json

import pytest

from bot.cli import run


@pytest.fixture(autouse=True)
def _in_an_empty_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AUTOLOOP_HOME", str(tmp_path))
    monkeypatch.delenv("AUTOLOOP_GUARD", raising=False)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["npm test"], 0, "builds or tests"),
        (["--autonomy", "cautious", "npm test"], 2, "approval"),
        (["--autonomy", "autonomous", "make"], 0, "autonomous"),
        (["--unattended", "--autonomy", "autonomous", "make"], 2, "allow-list"),
        (["--autonomy", "bold", "ls"], 2, "cautious"),
        (["--cwd", "missing", "ls"], 2, "missing"),
    ],
)
def test_it_answers_by_its_exit_status_and_says_why(capsys, arguments, status, words):
    assert run(["guard", *arguments]) == status
    assert words in "".join(capsys.readouterr())


def test_json_gives_what_a_person_would_approve(capsys):
    assert run(["guard", "--json", "--unattended", "rm a"]) == 2
    answer = json.loads(capsys.readouterr().out)
    assert (answer["verdict"], answer["request"]) == ("ask", "rm a")


def test_the_operators_added_commands_count(tmp_path):
    assert run(["guard", "--unattended", "make test"]) == 2
    (tmp_path / "rules.json").write_text('{"allowCommands": ["make test"]}')
    assert run(["guard", "--unattended", "make test"]) == 0


def test_when_the_runs_guard_is_gone_nothing_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("AUTOLOOP_GUARD", str(tmp_path / "gone"))

    assert run(["guard", "ls"]) == 2
    assert "the guard gave no answer" in capsys.readouterr().err
