"""A mission as plain data, for `status`, `why`, the dashboard, the comment and the terminal."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, func, select

from bot.store.codec import decode
from bot.store.reporting import SHOWN, Section
from bot.store.store import Store
from bot.store.tables import STREAMS
from kernel.text import Read, Text
from pipeline.mission.facts import Linked, MissionStarted
from pipeline.mission.state import Checked, CrossCheckVerdict, Mission, Phase, current_mission
from pipeline.mission.steps import MissionEnded
from pipeline.repairs import StartRepair

View = dict[str, Any]

# A range of letters uses the index under any collation, which LIKE alone doesn't.
IS_MISSION = STREAMS.c.name.between("mission", "missioo") & STREAMS.c.name.startswith("mission/")
MISSION_SUBJECT = func.substr(STREAMS.c.name, len("mission/") + 1)

_DOING: dict[Phase, str] = {
    "preparing": "Preparing",
    "analysing": "Analysing",
    "working": "Working",
    "asking": "Waiting for an answer",
    "running": "Running an approved command",
    "verifying": "Verifying",
    "cross_checking": "Cross-checking",
    "approval": "Waiting for an approval",
    "publishing": "Handing over",
    "undoing": "Taking work back",
    "review": "Waiting for review",
    "applied": "Applied to the working copy",
    "halted": "Halted",
    "ended": "Ended",
}


def mission_view(mission: Mission, read: Read) -> View:
    """Return the mission as plain data.

    Its strings may be an agent's or a stranger's, and are neither defused nor escaped.
    """
    verdicts, cost = mission.current_verdicts, mission.cost
    text = (mission.ground and mission.ground.pull_text) or mission.first.issue
    view = {
        "stream": mission.stream,
        "subject": mission.topic.title,
        "title": text and text.title,
        "agent": mission.settings.agent,
        "phase": mission.phase,
        "doing": _DOING[mission.phase],
        "reason": mission.reason,
        "mode": "unattended" if mission.unattended else "normal",
        "unattended_wanted": mission.wish,
        "subscription": mission.subscription,
        "autonomy": mission.settings.autonomy,
        "round": mission.round,
        "pull_request": mission.pull and mission.pull.number,
        "criteria": list(_criteria(mission)),
        "decisions": decisions(mission),
        "checkpoints": [vars(checkpoint) for checkpoint in mission.checkpoints],
        "actions": [
            {
                "card": card,
                "request": "\n".join(map(read, action.held.requests)),
                "status": action.status,
            }
            for card, action in mission.actions.items()
        ],
        "refused": [vars(refusal) for refusal in mission.refusals],
        "left_out": mission.left_out,
        "cross_check": [
            _cross_check(agent, verdicts.get(agent)) for agent in mission.settings.cross_check
        ],
        "preview": mission.verification.preview
        if mission.verification and mission.phase == "approval"
        else None,
        "turns": cost.turns,
        "usd": round(cost.usd, 4) if cost.turns > cost.unpriced else None,
        "cost_unknown": cost.unpriced,
        "on_pull_request": mission.is_guest,
        "repairing": mission.repair is not None,
        "repair": mission.repair and _repair(mission.repair.request),
        "conclusion": mission.conclusion if mission.is_guest else "",
    }
    return {key: _spelled_out(value, read) for key, value in view.items()}


def stream_at(store: Store, subject: str) -> str | None:
    """Return the stream of the mission that works on this issue or pull request, or opened it."""
    if current_mission(store.state(f"mission/{subject}")):
        return f"mission/{subject}"
    for logged in store.history(subject, [Linked.tag], last=1):
        mission = current_mission(store.state(logged.stream))
        if mission and mission.pull and mission.pull.subject == subject:
            return logged.stream
    return None


def standing(store: Store, subject: str) -> View:
    """Return the mission's part of `why`. A pull request gets its headline from its delivery."""
    if (stream := stream_at(store, subject)) and (mission := current_mission(store.state(stream))):
        view = mission_view(mission, store.text)
        headline = f"{view['doing']}. {view['reason']}".strip()
        is_issue = mission.topic.subject == subject and not mission.is_guest
        return {"mission": view} | ({"headline": headline} if is_issue else {})
    for logged in store.history(subject, [MissionEnded.tag], last=1):
        assert isinstance(logged.fact, MissionEnded)
        ended = {"phase": "ended", "reason": logged.fact.reason}
        if _was_on_pull_request(store, subject):
            return {"mission": ended}
        return {"mission": ended, "headline": f"Ended. {logged.fact.reason}"}
    return {}


def _was_on_pull_request(store: Store, subject: str) -> bool:
    started = (logged.fact for logged in store.history(subject, [MissionStarted.tag], last=1))
    return any(
        isinstance(fact, MissionStarted) and fact.request.on_pull_request for fact in started
    )


def missions_under_way(store: Store, *only: ColumnElement[bool]) -> list[View]:
    """Return the missions' views. `only` are conditions on `STREAMS`."""
    with store.database.read() as connection:
        found = connection.scalars(
            select(STREAMS.c.state).where(IS_MISSION, *only).limit(SHOWN)
        ).all()
    missions = filter(None, (current_mission(decode(state)) for state in found))
    return [mission_view(mission, store.text) for mission in missions if mission.phase != "applied"]


def overview(store: Store) -> Iterator[Section]:
    rows = missions_under_way(store)
    yield Section("missions", "Missions", ("subject", "doing", "mode", "round", "usd"), rows)


def _repair(request: StartRepair) -> View:
    checks = [check.name for check in request.causes.checks]
    return {"round": request.round, "rounds": request.rounds, "checks": checks}


def _cross_check(agent: str, verdict: CrossCheckVerdict | None) -> View:
    if verdict is None:
        return {"agent": agent, "verdict": None, "findings": [], "not_shown": []}
    return {
        "agent": agent,
        "verdict": "block" if verdict.review.blocks else "pass",
        "findings": [vars(finding) for finding in verdict.review.findings],
        "not_shown": verdict.review.not_shown,
    }


def _criteria(mission: Mission) -> Iterator[View]:
    verdicts = mission.current_verdicts
    all_judged = bool(verdicts) and verdicts.keys() == set(mission.settings.cross_check)
    passed = all_judged and not any(verdict.review.blocks for verdict in verdicts.values())
    results: tuple[Checked | None, ...] = mission.results or (None,) * len(mission.criteria or ())
    for criterion, result in zip(mission.criteria or (), results, strict=True):
        outcome = result.outcome if result else "open"
        judged = passed and outcome == "unverified" and criterion.check is None
        output = result.output if result and outcome != "met" else ""
        yield {**vars(criterion), "result": "judged" if judged else outcome, "output": output}
    known = {each.command: each.result for each in mission.command_results}
    for command in mission.settings.verify:
        result = known.get(command)
        yield {
            "text": "The repository's own check passes",
            "check": command,
            "result": result.outcome if result else "open",
            "output": result.output if result and result.outcome != "met" else "",
        }


def _spelled_out(value: object, read: Read) -> object:
    """Return the value with each reference to a stored text replaced by that text."""
    match value:
        case Text():
            return read(value)
        case dict():
            return {key: _spelled_out(item, read) for key, item in value.items()}
        case list() | tuple():
            return [_spelled_out(item, read) for item in value]
        case _:
            return value


def decisions(mission: Mission) -> list[dict[str, object]]:
    return [
        {
            "question": answer.question.title,
            "chosen": None if answer.choice is None else answer.question.options[answer.choice],
            "text": answer.text,
            "by": answer.by,
            "alone": answer.card is None,
        }
        for answer in mission.decisions
    ]
