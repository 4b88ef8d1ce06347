"""What the dashboard makes of each program's output."""

import json

import pytest

from bot.agents.scripted_model import Say, Shell
from bot.reports.conversation import Entry, entries_of
from tests.agents.programs import real_agent


@pytest.mark.parametrize("use", ["claude", "codex", "acp", "dsh"])
async def test_each_real_programs_output_reads_as_what_it_said_and_did(host, model, use):
    model.script(Shell("echo lamp-$((6*7))"), Say("It is lit.\nGood night."))
    await host.turn(real_agent(use, model))

    entries = entries_of(host.output.read_text())

    assert not any(entry.text.startswith("{") for entry in entries)
    did, result, said = (entry for entry in entries if entry.kind != "printed")
    assert (did.kind, "echo lamp-$((6*7))" in did.text) == ("did", True)
    assert (result, said) == (Entry("result", "lamp-42"), Entry("said", "It is lit.\nGood night."))


def update(kind, **fields):
    params = {"update": {"sessionUpdate": kind, **fields}}
    return json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": params})


@pytest.mark.parametrize(
    ("lines", "entries"),
    [
        (["Plain", "", '{"ask": []}', '{"cut'], [("printed", 'Plain\n\n{"ask": []}\n{"cut')]),
        (['{"type": "bug"}', '{"type": []}'], [("printed", '{"type": "bug"}\n{"type": []}')]),
        (
            [update("agent_message_chunk", content={"text": text}) for text in ("It i", "s lit.")],
            [("said", "It is lit.")],
        ),
        ([update("tool_call", toolCallId="1", title="Read app.py")], [("did", "Read app.py")]),
        ([update("tool_call_update", toolCallId="1", content=7)], [("result", "7")]),
        (['{"jsonrpc": "2.0", "error": {"message": "Log in"}}'], [("error", "Log in")]),
        (['{"type": "turn.failed", "error": {"message": "Busy"}}'], [("error", "Busy")]),
        (['{"type": "result", "errors": ["Over budget"]}'], [("error", "Over budget")]),
    ],
)
def test_other_lines(lines, entries):
    assert entries_of("\n".join(lines)) == [Entry(*entry) for entry in entries]


def test_no_depth_of_nesting_keeps_the_rest_from_being_read():
    for depth in range(100, 2000, 100):
        nested = f'{{"type": "tool_result", "result": {"[" * depth}"x"{"]" * depth}}}'
        entries = entries_of(f'{nested}\n{{"type": "text", "text": "Done."}}')
        assert entries[-1] == Entry("said", "Done."), depth
