"""Reads a mission's keys in a receipt: `criteria` from the analysis, and `change` from the work."""

from kernel.fields import Fields
from kernel.records import Record
from kernel.text import Text, TextBuffer

MOST_CRITERIA = 20
MOST_REPLIES = 200


class Criterion(Record, tag="mission.criterion"):
    """A condition for accepting the work, with the command that proves it, if there is one."""

    text: Text
    check: Text | None


class Plan(Record, tag="mission.plan"):
    """The result of the analysis."""

    criteria: tuple[Criterion, ...]


class ReviewReply(Record, tag="mission.reply"):
    """What the author did about one comment of a review."""

    id: int
    declined: bool
    text: Text


class ChangeReport(Record, tag="mission.change"):
    """The author's description of the whole change, for its pull request."""

    title: Text
    body: Text | None
    replies: tuple[ReviewReply, ...] = ()


def read_plan(receipt: Fields, texts: TextBuffer) -> Plan | None:
    if "criteria" not in receipt:
        return None
    return Plan(tuple(_criterion(part, texts) for part in receipt.parts("criteria", MOST_CRITERIA)))


def read_change(receipt: Fields, texts: TextBuffer) -> ChangeReport | None:
    if "change" not in receipt:
        return None
    change = receipt.part("change")
    change.only(("title", "body", "replies"))
    body = change.optional_text("body", 20_000)
    return ChangeReport(
        title=texts.put(change.text("title", 200)),
        body=texts.put(body) if body else None,
        replies=tuple(_reply(part, texts) for part in change.parts("replies", MOST_REPLIES)),
    )


def _reply(fields: Fields, texts: TextBuffer) -> ReviewReply:
    fields.only(("id", "outcome", "text"))
    comment = fields.number("id", most=2**63)
    if comment is None:
        raise fields.invalid("id", "must be the `id` of one of the `instructions`")
    declined = fields.word("outcome", ("done", "declined")) == "declined"
    return ReviewReply(id=comment, declined=declined, text=texts.put(fields.text("text", 2000)))


def _criterion(fields: Fields, texts: TextBuffer) -> Criterion:
    fields.only(("text", "check"))
    check = fields.optional_text("check", 1000)
    return Criterion(texts.put(fields.text("text", 1000)), texts.put(check) if check else None)
