"""Builds a mission's part of the data file that an agent reads. Each text names its writer."""

from bot.agents.data_file import OnlyInFiles
from bot.features.missions.views import decisions
from pipeline.mission.state import BaseMerge, Checked, Mission, Remark
from pipeline.places import Item
from pipeline.repairs import StartRepair

Data = dict[str, object]


def to_author(mission: Mission) -> Data:
    """Return the task and what has happened since: results, decisions, findings and actions."""
    criteria, verdicts = _criteria(mission), mission.verdicts.items()
    for criterion, result in zip(criteria, _latest_results(mission), strict=False):
        criterion |= result
    return _task(mission) | {
        "round": mission.round,
        "unattended": mission.unattended,
        "criteria": criteria,
        "decisions": decisions(mission),
        "findings": [
            {
                "by": agent,
                "conclusion": verdict.conclusion,
                "findings": [vars(finding) for finding in verdict.review.findings],
            }
            for agent, verdict in verdicts
            if verdict.sha == mission.head and verdict.review.blocks
        ],
        "actions": [
            {"card": card, "request": request, "status": action.status, "output": action.output}
            for card, action in mission.actions.items()
            for request in action.held.requests
        ],
        "left_out": mission.left_out,
        "verify": _verify(mission),
        **({"repair": _repair(mission.repair.request)} if mission.repair else {}),
        **({"merge": _merge(mission, mission.merge)} if mission.merge else {}),
    }


def to_cross_check(mission: Mission) -> Data:
    """Return the task and people's decisions, with none of the author's summary or decisions."""
    by_people = [decision for decision in decisions(mission) if not decision["alone"]]
    return _task(mission) | {"criteria": _criteria(mission), "decisions": by_people}


def _task(mission: Mission) -> Data:
    task: Data = {"instructions": [_remark(remark) for remark in mission.instructions]}
    if mission.pull:
        task["pull_request"] = {"number": mission.pull.number}
    ground = mission.ground
    text = ground and (ground.pull_text or mission.first.issue)
    if isinstance(mission.topic, Item) and ground and text:
        comments = [{"author": remark.by, "body": remark.text} for remark in ground.comments]
        described = {"number": mission.topic.number, **vars(text), "comments": comments}
        task["pull_request" if mission.is_guest else "issue"] = described
    return task


def _verify(mission: Mission) -> list[Data]:
    known = {each.command: each.result for each in mission.command_results}
    return [
        {"command": command} | (_result(known[command]) if command in known else {})
        for command in mission.settings.verify
    ]


def _repair(request: StartRepair) -> Data:
    causes = request.causes
    return {
        "round": request.round,
        "rounds": request.rounds,
        "checks": [
            {"name": check.name, "summary": check.summary, "log": OnlyInFiles(check.log or "")}
            for check in causes.checks
        ],
        "findings": [vars(finding) for finding in causes.findings],
        "conflict": causes.conflict,
    }


def _merge(mission: Mission, merge: BaseMerge) -> Data:
    verified = mission.verification if mission.head != mission.base else None
    return {
        "head_sha": mission.base,
        "base_sha": merge.sha,
        "conflicts": merge.conflicts,
        "markers_left": verified.marked if verified else (),
    }


def _remark(remark: Remark) -> Data:
    fields = vars(remark).items()
    return {name: value for name, value in fields if value is not None and name != "on_line"}


def _criteria(mission: Mission) -> list[Data]:
    return [
        {**vars(criterion), "by": mission.settings.agent} for criterion in mission.criteria or ()
    ]


def _latest_results(mission: Mission) -> list[Data]:
    return [_result(result) for result in mission.results]


def _result(result: Checked) -> Data:
    return {"result": result.outcome, "output": result.output}
