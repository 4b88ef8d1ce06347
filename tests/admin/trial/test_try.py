import io
import json
import sys

import pytest

from bot.agents.scripted_model import FailRequest, Say, ScriptedModel
from tests.agents.programs import real_agent
from tests.scripted import receipt

QUESTION = receipt("I need a name.", ask=[{"title": "Which name?", "options": ["Ibis", "Lynx"]}])


def shell(script, **settings):
    return {"use": "command", "command": ["sh", "-c", script]} | settings


def test_with_no_agent_a_script_plays_the_round_and_the_home_stays_empty(home):
    printed = home.cli("try")

    assert (printed.status, printed.err) == (0, "")
    assert "There is no option 7." in printed.out
    assert "The release is called Otter." in printed.out
    assert list(home.home.iterdir()) == []


@pytest.mark.parametrize(("typed", "name"), [("", "Heron"), ("Émeu\n", "Émeu")])
def test_the_answer_may_be_words_or_nothing(home, monkeypatch, typed, name):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))

    assert f"The release is called {name}." in home.cli("try").out


def test_the_users_own_agent_is_resumed_in_its_session(sandboxed):
    with ScriptedModel(Say(QUESTION), Say("It is Lynx.")) as model:
        sandboxed.rules(agents={"other": shell("false"), "coder": real_agent("claude", model)})

        printed = sandboxed.cli("try", "--agent", "coder")

    assert (printed.status, printed.err) == (0, "")
    assert "resumed the same session" in printed.out
    assert "Which name?" in json.dumps(model.requests[1])


def test_an_expired_key_is_named_at_once(sandboxed):
    with ScriptedModel(FailRequest(401, "invalid x-api-key")) as model:
        sandboxed.rules(agents={"coder": real_agent("claude", model)})

        printed = sandboxed.cli("try")

    assert (printed.status, "Check the credit and the key" in printed.err) == (1, True)


@pytest.mark.parametrize(
    ("agent", "status", "cause"),
    [
        ("codr", 2, "coder"),
        ("coder", 1, "held no question"),
        ("missing", 1, "no-such-program"),
    ],
)
def test_what_goes_wrong_is_named(home, agent, status, cause):
    missing = {"use": "command", "command": ["no-such-program"]}
    home.rules(agents={"coder": shell("echo Hello."), "missing": missing})

    printed = home.cli("try", "--agent", agent)

    assert (printed.status, cause in printed.err) == (status, True)


def test_without_bubblewrap_it_offers_to_do_without_and_says_the_price(home, tmp_path):
    home.env |= {"AUTOLOOP_SANDBOX": "bubblewrap", "PATH": str(tmp_path)}
    assert home.cli("try").status == 0

    home.rules(agents={"coder": shell("true")})
    printed = home.cli("try")

    assert printed.status == 1
    assert "AUTOLOOP_SANDBOX=none, which lets agents read and change" in printed.err


def test_the_real_home_is_hidden_too(sandboxed, tmp_path):
    (tmp_path / "beside").write_text("in sight")
    (sandboxed.home / "app.pem").write_text("the key")
    script = f"cat {tmp_path}/beside {sandboxed.home}/app.pem; true"
    sandboxed.rules(agents={"coder": shell(script, mounts=[str(tmp_path)])})

    printed = sandboxed.cli("try")

    assert ("in sight" in printed.out, "the key" in printed.out) == (True, False)
