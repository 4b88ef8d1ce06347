import json
from pathlib import Path

import pytest

from bot.cli import run


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOLOOP_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    Path("home").mkdir()
    Path(".github").mkdir()


def test_json_shows_a_file_under_its_own_keys(capsys):
    Path("a.yml").write_text("deliver: {checks: test, merge: {method: Squash}, review: no}")

    assert run(["check", "a.yml", "--json"]) == 0

    deliver = json.loads(capsys.readouterr().out)["deliver"]
    assert (deliver["checks"], deliver["merge"]) == (["test"], {"method": "squash"})
    assert (deliver["review"], deliver["settle"]) == (False, 30)


@pytest.mark.parametrize(
    ("name", "told"),
    [("a.yml", "line 1: `mod`"), ("notes.txt", "name it .json"), ("gone.yml", "No such file")],
)
def test_a_bad_file_exits_with_2(capsys, name, told):
    Path("a.yml").write_text("mod: on")
    Path("notes.txt").write_text("")

    assert run(["check", name, "--json"]) == 2

    out, err = capsys.readouterr()
    assert out == ""
    assert told in err


def test_with_no_file_named_the_usual_ones_are_checked(capsys):
    assert run(["check"]) == 0
    assert "Both are optional" in capsys.readouterr().out

    Path("home/rules.json").write_text('{"channels": {"team": {}}}')
    Path(".github/autoloop.yml").write_text("mode: shadow")
    assert run(["check"]) == 0
    out, err = capsys.readouterr()
    assert out.count("is valid") == 2
    assert "`channels.team` has no `use`" in err

    Path(".github/autoloop.yml").write_text("mode: shade")
    assert run(["check"]) == 2


def test_json_shows_no_secret(capsys):
    Path("home/.env").write_text("HOOK=https://example.com/hunter2")
    channel = {"use": "feishu", "url": "${HOOK}", "secret": "hunter2"}
    server = {"url": "https://example.com/mcp?key=hunter2"}
    agent = {"use": "claude", "env": {"API_KEY": "sk-hunter2"}, "mcp": {"docs": server}}
    Path("a.json").write_text(json.dumps({"channels": {"a": channel}, "agents": {"a": agent}}))

    assert run(["check", "a.json", "--json"]) == 0

    out, err = capsys.readouterr()
    assert "hunter2" not in out + err
    assert json.loads(out)["channels"]["a"]["url"] == "${HOOK}"
