"""Which stream gets each command, and when a command is refused."""

import pytest

from kernel.loop import decide, initial_state
from kernel.text import TextBuffer
from kernel.turn import TurnContext
from pipeline.commands import DEFINITIONS, parse_commands
from pipeline.comments.process import CommentPosted, CommentsProcess, Vetted
from pipeline.comments.records import SWAPPED, Comment, PostReply
from pipeline.places import Item, Repo, deliveries_stream, mission_stream, triage_stream
from pipeline.settings import Settings

ITEM = Item(Repo(1, "acme/shop", 1), 7)
DELIVERY, MISSION, TRIAGE = deliveries_stream(1), mission_stream(ITEM), triage_stream(ITEM)
ISSUE, PULL = False, True
OVERTAKEN = (
    "That was written before the latest request to deliver, so it did not run. "
    "Write it again if it still holds."
)


def outcome(command, on_pull_request, writer=True, busy=(), **found):
    """Return the streams that get the command, then the replies and the tags of other effects."""
    comment = Comment(ITEM, 1, "ada", 0, on_pull_request, "eve")
    posted = CommentPosted(comment, parse_commands(f"/autoloop {command}", TextBuffer()))
    vetted = Vetted(posted, writer, Settings("on"), (), busy, **found)
    process = CommentsProcess()
    turn = decide(process, initial_state(process), vetted, TurnContext("comments/1", 0))
    effects = [order.effect for order in turn.orders]
    return [message.stream for message in turn.messages] + [
        effect.text if isinstance(effect, PostReply) else effect.tag for effect in effects
    ]


@pytest.mark.parametrize(
    ("command", "place", "found", "expected"),
    [
        ("deliver", PULL, {}, [DELIVERY]),
        ("deliver", ISSUE, {}, ["That works only on a pull request."]),
        ("deliver", PULL, {"overtaken": True}, [OVERTAKEN]),
        ("override it is fine", PULL, {"overtaken": True}, [DELIVERY]),
        ("override it is fine", ISSUE, {}, ["That works only on a pull request."]),
        ("triage", ISSUE, {"swapped": True}, [TRIAGE]),
        ("triage", PULL, {}, ["That works only on an issue."]),
        ("fix", ISSUE, {}, [MISSION]),
        ("fix", ISSUE, {"swapped": True}, [SWAPPED]),
        ("fix", PULL, {"busy": (DELIVERY, MISSION)}, [MISSION]),
        ("unattended on", ISSUE, {}, [MISSION]),
        ("undo", ISSUE, {}, [MISSION]),
        ("fix the typo", PULL, {}, [MISSION]),
        ("ask why?", PULL, {"busy": (DELIVERY, MISSION)}, [f"ask/{ITEM.subject}"]),
        ("undo", PULL, {"busy": (DELIVERY,)}, [MISSION]),
        ("stop", ISSUE, {}, ["Nothing is under way here."]),
        ("stop", PULL, {}, [DELIVERY]),
        ("stop", PULL, {"overtaken": True}, [OVERTAKEN]),
        ("stop", PULL, {"busy": (MISSION,)}, [MISSION]),
        ("stop", PULL, {"busy": (MISSION, DELIVERY)}, [DELIVERY]),
        ("retry", ISSUE, {"busy": (TRIAGE, MISSION)}, [TRIAGE, MISSION]),
        ("retry", PULL, {"overtaken": True}, [DELIVERY]),
        ("why", ISSUE, {}, ["comment.react", "comment.explain"]),
        ("help", PULL, {}, ["comment.react", "comment.help"]),
        ("answer 1", ISSUE, {"writer": False}, ["No question is open here."]),
    ],
)
def test_a_command_goes_to_its_recipient_or_is_refused(command, place, found, expected):
    assert outcome(command, place, **found) == expected


@pytest.mark.parametrize("word", [word for word in DEFINITIONS if word != "answer"])
def test_every_command_but_an_answer_needs_write_access(word):
    argument = {"unattended": "on", "override": "it is fine", "ask": "why?"}.get(word, "")

    assert outcome(f"{word} {argument}", PULL, writer=False) == [
        "That command needs write access to this repository. Ask a maintainer to write it."
    ]
