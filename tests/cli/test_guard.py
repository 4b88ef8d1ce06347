import json

import pytest

from bot.cli import run
from bot.guard.policy_file import policy_from_json, policy_to_json
from pipeline.guard.policy import Policy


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


def test_the_runs_policy_outranks_the_options(tmp_path, monkeypatch):
    policy = Policy(str(tmp_path), "unattended", commands=("make test",))
    assert policy_from_json(policy_to_json(policy)) == policy
    (tmp_path / "policy.json").write_text(policy_to_json(policy))
    monkeypatch.setenv("AUTOLOOP_GUARD", str(tmp_path / "policy.json"))

    assert run(["guard", "make test"]) == 0
    assert run(["guard", "--autonomy", "autonomous", "make"]) == 2
    assert run(["guard", "--cwd", "..", "ls"]) == 2


@pytest.mark.parametrize(
    "change",
    [None, {"mode": "bold"}, {"read_only": 0}, {"approved": "ls"}, {"root": "."}, {"extra": 1}],
)
def test_with_a_missing_or_broken_policy_nothing_runs(tmp_path, monkeypatch, capsys, change):
    if change:
        broken = json.loads(policy_to_json(Policy(str(tmp_path)))) | change
        (tmp_path / "policy.json").write_text(json.dumps(broken))
    monkeypatch.setenv("AUTOLOOP_GUARD", str(tmp_path / "policy.json"))

    assert run(["guard", "ls"]) == 2
    assert "Nothing may run" in capsys.readouterr().err
