"""Words the part of the status comment that lists a delivery's flaky checks and repairs."""

from bot.features.comments.messages import line
from kernel.text import Read
from pipeline.delivery.repair_state import Repair
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import commit, names

_REPAIRS_SHOWN = 10


def flaky_note(delivery: Delivery) -> str:
    flaky = [check.name for check in delivery.reruns.flaky]
    if not flaky:
        return ""
    return f"Recorded as flaky, having failed and then passed on the same commit: {names(flaky)}."


def repairs_note(delivery: Delivery, read: Read | None) -> str:
    """List each repair with its round, cause and cost. An agent's words are shown with `read`."""
    return "\n".join(
        f"- **Repair, round {repair.started.round} of {repair.started.rounds}**, for "
        f"{repair.started.cause}. {_progress(repair, delivery, read)} {_cost(repair)}"
        f"{_conclusion(repair, read)}{_output(repair, read)}"
        for repair in delivery.repairs.all[-_REPAIRS_SHOWN:]
    )


def _progress(repair: Repair, delivery: Delivery, read: Read | None) -> str:
    finished = repair.finished
    if finished and finished.sha:
        consent = f", with a yes from {repair.approved_by}" if repair.approved_by else ""
        return f"It pushed {commit(finished.sha)}{consent}."
    if repair.called_off or (delivery.ended and not finished):
        return f"It was called off. {repair.called_off or ''}".strip()
    if finished:
        return f"It pushed nothing. {_reason_and_output(repair, read)[0]}".strip()
    return (
        f"It waits for an answer to Q{repair.question}." if repair.question else "It is under way."
    )


def _cost(repair: Repair) -> str:
    if repair.usd is None:
        return "No cost was reported." if repair.finished else "No cost is reported yet."
    return f"Cost{'' if repair.finished else ' so far'}: ${repair.usd:.2f}."


def _conclusion(repair: Repair, read: Read | None) -> str:
    if not (read and repair.finished and repair.finished.conclusion):
        return ""
    return f"\n  > {line(repair.finished.conclusion, read)}"


def _output(repair: Repair, read: Read | None) -> str:
    """Return the output as a block of its own, since text on a fence's line keeps it open."""
    output = _reason_and_output(repair, read)[1]
    return f"\n\n{output}\n" if output else ""


def _reason_and_output(repair: Repair, read: Read | None) -> tuple[str, str]:
    """Return why the repair pushed nothing, and the output of the program that failed, if any."""
    if not (read and repair.finished):
        return "", ""
    reason, _, output = line(repair.finished.reason, read).partition("\n")
    return reason, output.strip()
