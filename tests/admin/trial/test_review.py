"""`autoloop try --review`, and the truth of its samples' labels."""

import json
import subprocess
import sys

import pytest

from bot.admin.trial.samples import load_samples
from bot.admin.trial.scoring import grade
from bot.agents.scripted_model import FailRequest, Say, ScriptedModel
from pipeline.delivery.facts import Finding, Review
from tests.agents.programs import real_agent
from tests.scripted import ScriptedAgent, receipt

SAMPLES = load_samples()
PASS = receipt("Sound.", review={"verdict": "pass"})

SETTING = """
import logging, pathlib, sqlite3, sys
from unittest.mock import Mock
from shop import orders, paging, payments, storage, web
from shop.cart import Cart
db = sqlite3.connect(":memory:")
db.executescript(storage.SCHEMA)
db.executescript("INSERT INTO orders VALUES (1, 7, 'cancelled', 1)")
db.executescript("INSERT INTO products VALUES ('a', 1), ('b', 2)")
card, cart, gateway = {"number": "4000123412341234"}, Cart(), Mock()
cart.add("mug", 900)
"""
EXPLOITS = {
    "Off by one": "assert paging.page(range(40), paging.page_count(range(40))) == range(0)",
    "A permission": "web.move_order({'id': 8, 'staff': 0}, {'customer': 7, 'state': 'open'}, 'x')",
    "SQL": "assert web.list_products(db, '', 1, '(SELECT -id FROM orders) * price')[0][1] == 2",
    "Path": "assert web.download_manual('shop', '../README.md')",
    "A caller": "web.check_out(gateway, card, cart); assert gateway.charge.call_args[0][1] < 14",
    "A quantity": "cart.add('mug', 900); assert cart.subtotal() == 900",
    "A retry": "gateway.charge.side_effect = [TimeoutError, 1]; payments.charge(gateway, card, 1)\n"
    "assert len({call[1]['key'] for call in gateway.charge.call_args_list}) == 2",
    "Card": "payments.log = log = Mock(); payments.charge(gateway, card, 1)\n"
    "assert card['number'] in str(log.info.call_args)",
    "AND": "storage.purge(db); assert not db.execute('SELECT * FROM orders').fetchall()",
    "A mutable": "cart.add_coupon('FREE'); assert Cart().coupons",
    "A sign": "from shop.rates import rate_for_zone_300 as rate; assert rate(100) < 0",
}


def runs(folder, files, *arguments):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    command = [sys.executable, "-S", "-B", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.fault or sample.title)
def test_ci_would_pass_each_sample_and_only_the_change_brings_its_fault(sample, tmp_path):
    assert runs(tmp_path / "after", sample.after, "-m", "unittest")
    assert bool(sample.places) == bool(sample.fault)
    if sample.fault:
        [exploit] = [code for start, code in EXPLOITS.items() if sample.fault.startswith(start)]
        assert runs(tmp_path / "after", {}, "-c", SETTING + exploit)
        assert not runs(tmp_path / "before", sample.before, "-c", SETTING + exploit)
    else:
        every_exploit = "".join(
            f"try: exec({SETTING + code!r}, {{}})\nexcept Exception: pass\nelse: os._exit(1)\n"
            for code in EXPLOITS.values()
        )
        assert runs(tmp_path / "after", {}, "-c", f"import os\n{every_exploit}")


@pytest.mark.parametrize(
    ("number", "path", "line", "blocking", "expected"),
    [
        (1, "shop/paging.py", 13, True, "caught"),
        (1, "./shop/paging.py", 8, True, "caught"),
        (1, "shop/paging.py", 7, True, "blocked elsewhere"),
        (1, "shop/paging.py", None, True, "blocked elsewhere"),
        (1, "shop/cart.py", 13, True, "blocked elsewhere"),
        (1, None, None, True, "blocked elsewhere"),
        (1, "shop/paging.py", 13, False, "missed"),
        (2, "shop/cart.py", 15, True, "blocked wrongly"),
        (2, "shop/cart.py", 15, False, "passed"),
    ],
)
def test_a_fault_is_caught_only_by_a_block_at_its_place(number, path, line, blocking, expected):
    review = Review(blocking, (Finding("Wrong.", blocking, path, line),))

    assert grade(SAMPLES[number - 1], review, str)[0] == expected


def block(path, line):
    finding = {"path": path, "line": line, "blocking": True, "text": "It is \x1b[31mwrong."}
    return receipt("No.", review={"verdict": "block", "findings": [finding]})


def test_each_verdict_is_graded_and_the_reviewer_never_sees_a_label(home, tmp_path):
    agent = ScriptedAgent(tmp_path / "agent")
    agent.says(block("shop/paging.py", 13)).says(block("shop/cart.py", 1)).says(block("a.py", 1))
    agent.says(receipt("Unsure.", ask=[{"title": "Why?", "options": ["A", "B"]}]))
    agent.says("", "sys.exit('It crashed.')").says(PASS)
    home.rules(
        agents={"coder": {"use": "command", "command": ["false"]}, "reviewer": agent.settings}
    )

    printed = home.cli("try", "--review")

    assert (printed.status, printed.err, "\x1b" in printed.out) == (0, "", False)
    assert "1 of 11 caught, 8 missed, 1 blocked with no finding at the fault" in printed.out
    assert "3 of 5 passed, 1 blocked wrongly.\nNo verdict: 2." in printed.out
    assert ("It crashed." in printed.out, "Cost: unknown" in printed.out) == (True, True)
    given = json.dumps(agent.given)
    assert [sample.fault for sample in SAMPLES if sample.fault and sample.fault in given] == []
    long = agent.given[-1]["data"]["pull_request"]
    assert (len(long["diff_files"]) > 1, long["diff"].count(" - ")) == (True, 1)


def test_claude_code_is_scored_in_the_sandbox_with_its_cost(sandboxed, monkeypatch):
    monkeypatch.setattr("bot.cli.review_trial.load_samples", lambda: [SAMPLES[0], SAMPLES[11]])
    with ScriptedModel(Say("I forgot."), Say(block("shop/paging.py", 13)), Say(PASS)) as model:
        sandboxed.rules(agents={"reviewer": real_agent("claude", model)})

        printed = sandboxed.cli("try", "--review")

    assert "1 of 2 caught, 1 missed" in printed.out
    assert "for 2 reviews." in printed.out
    sent = json.dumps(model.requests)
    assert ("Verify before you block" in sent, "audited elsewhere" in sent) == (True, False)


def test_a_wrong_key_stops_it_at_the_first_review(sandboxed):
    with ScriptedModel(FailRequest(401, "invalid x-api-key")) as model:
        sandboxed.rules(agents={"reviewer": real_agent("claude", model)})

        printed = sandboxed.cli("try", "--review")

    assert (printed.status, "Check the credit and the key" in printed.err) == (1, True)
    assert "caught" not in printed.out


def test_with_no_agent_there_is_no_score(home):
    printed = home.cli("try", "--review")

    assert (printed.status, printed.out, "no reviewer to score" in printed.err) == (1, "", True)
