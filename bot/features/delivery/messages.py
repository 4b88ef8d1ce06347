"""Words what people read on the pull request: the status comment and the check run."""

from collections.abc import Iterable
from dataclasses import replace

from bot.features.delivery.repair_notes import flaky_note, repairs_note
from kernel.text import Read
from pipeline.delivery import verdicts
from pipeline.delivery.display import SECONDS_TO_SHOW_PROGRESS
from pipeline.delivery.line import stopped_lines
from pipeline.delivery.state import Delivery
from pipeline.delivery.targets.facts import TakenBack
from pipeline.delivery.targets.summary import reason_on
from pipeline.delivery.verdicts import Verdict, code, commit

_SIGNS = {
    verdicts.Ahead: "⚪",
    verdicts.Waiting: "⏳",
    verdicts.Blocked: "⛔",
    verdicts.Failed: "❌",
    verdicts.Passed: "✅",
    verdicts.Skipped: "➖",
}


def status_comment(
    delivery: Delivery,
    taken_back: TakenBack | None = None,
    read: Read | None = None,
    page: str | None = None,
) -> str:
    link = "" if delivery.status in ("delivered", "withdrawn") else _link(delivery.steps.current[1])
    commit_note = f" for {commit(delivery.head)}" if delivery.head else ""
    asked = f"Asked by {delivery.request.asker}{commit_note}."
    if delivery.urgent:
        asked += " It is urgent."
    if page:
        asked += f" [See it in autoloop]({page})."
    parts = (
        f"**Delivered, but taken back.** {taken_back.reason}"
        if taken_back
        else f"**{delivery.heading}.** {delivery.reason}{link}",
        _line_note(delivery),
        "" if delivery.status == "withdrawn" else _table(delivery),
        repairs_note(delivery, read),
        flaky_note(delivery),
        f"<sub>{asked} {_what_one_can_do(delivery)}</sub>",
    )
    return "\n\n".join(filter(None, parts))


def check_output(delivery: Delivery, state: str) -> dict[str, str]:
    title = "Ready to merge" if state == "success" else delivery.heading
    title = "Merged by hand" if state == "neutral" and delivery.merged else title
    latest = "The comment on the pull request has the latest."
    summary = f"{delivery.reason}\n\n{_table(delivery)}\n\n{latest}"
    return {"title": title, "summary": summary}


def _table(delivery: Delivery) -> str:
    rows = ["| Step | State | |", "|---|---|---|"]
    for step, verdict in _rows(delivery):
        state = "" if isinstance(verdict, verdicts.Ahead) else verdict.state
        reason = " ".join(verdict.reason.replace("|", r"\|").split())
        rows.append(f"| {step} | {_SIGNS[type(verdict)]} {state} | {reason}{_link(verdict)} |")
    return "\n".join(rows)


def _rows(delivery: Delivery) -> Iterable[tuple[str, Verdict]]:
    """Yield each step's verdict. With several targets, `deploy` and `live` get a row for each."""
    if len(delivery.targets) < 2:
        yield from delivery.steps
        return
    yield from (row for row in delivery.steps if row[0] not in verdicts.STEPS_AFTER_MERGE)
    for name, progress in delivery.targets.items():
        for step, verdict in (("deploy", progress.deploy), ("live", progress.live)):
            yield f"{step} {code(name)}", replace(verdict, reason=reason_on(name, verdict))


def _link(verdict: Verdict) -> str:
    return f" ([log]({verdict.link}))" if verdict.link else ""


def _line_note(delivery: Delivery) -> str:
    if delivery.release:
        return f"The line is released. {delivery.release}"
    if not delivery.failure:
        return ""
    lines = stopped_lines(delivery)
    stopped = f"The line for {lines} is stopped." if lines else "It holds no other pull request."
    if delivery.is_revert_automatic:
        return f"{stopped} #{delivery.revert} reverts this, and merges once its checks have passed."
    if delivery.revert:
        return (
            f"{stopped} To revert this, add {code(delivery.request.label)} to #{delivery.revert}."
        )
    where = "below" if delivery.wave == delivery.number else f"on #{delivery.wave}"
    return f"{stopped} The question {where} decides what comes next." if delivery.ended else stopped


def _what_one_can_do(delivery: Delivery) -> str:
    story = "`/autoloop why` tells the whole story."
    if delivery.status == "waiting":
        minutes = SECONDS_TO_SHOW_PROGRESS // 60
        story = f"Progress shows here up to {minutes} minutes late, and {story}"
    if delivery.ended or delivery.merged:
        return story
    if delivery.request.reverts:
        return f"Write `/autoloop stop` to withdraw it. {story}"
    return f"Remove the label {code(delivery.request.label)} to withdraw it. {story}"
