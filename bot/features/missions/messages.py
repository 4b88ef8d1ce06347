"""Words the one comment that shows a mission on its issue, and keeps it up to date."""

import asyncio
from collections.abc import Iterable

from bot.features.missions.checking import SHOWN_IN_A_QUESTION
from bot.features.missions.criteria_text import RESULTS, criterion_line, inline_code
from bot.features.missions.views import View, mission_view
from bot.github.client import GitHub
from bot.github.defuse import defuse, defuse_line
from bot.github.own_comments import keep_comment
from bot.github.repo_settings import settings_of
from bot.store.store import Store
from kernel.text import TextBuffer
from pipeline.mission.steps import ShowMission
from pipeline.places import Item

__all__ = ["ALONE", "RESULTS", "cost", "mission_comment", "mode", "show"]

_ROWS = 20
_LONGEST_PREVIEW = 46_000
_HINTS = {
    "review": "A review or `/autoloop fix …` there starts another round.",
    "halted": "`/autoloop retry` goes on, `/autoloop fix …` adds instructions, "
    "and `/autoloop undo [checkpoint]` takes work back.",
}
_HINTS_ON_PULL_REQUEST = _HINTS | {
    "review": "`/autoloop fix …` starts another round, and `/autoloop undo` takes the work back."
}


async def show(store: Store, github: GitHub, effect: ShowMission, texts: TextBuffer) -> None:
    mission = effect.mission
    assert isinstance(mission.topic, Item)
    api = github.repo(mission.topic.repo)
    if (await settings_of(api)).mode == "on":
        view = await asyncio.to_thread(mission_view, mission, store.text)
        if mission.has_comment:
            body = mission_comment(view, effect.waits, effect.questions)
        else:
            body = _whole_diff(view["preview"] or "")
        if body:
            await keep_comment(api, mission.topic.number, f"mission/{mission.number}", body)


def mission_comment(view: View, waits: Iterable[str], questions: Iterable[int]) -> str:
    asked = ", ".join(f"Q{number}" for number in questions)
    reason, _, output = view["reason"].partition("\n\n")
    opened_one = view["pull_request"] and not view.get("on_pull_request")
    news = (
        _line(reason, 1000),
        _repair(view["repair"]) if view.get("repair") else "",
        *waits,
        f"Waiting for a person: {asked}." if asked else "",
        f"The pull request is #{view['pull_request']}." if opened_one else "",
        (_HINTS_ON_PULL_REQUEST if view.get("on_pull_request") else _HINTS).get(view["phase"], ""),
    )
    decisions = view["decisions"]
    pending = [action for action in view["actions"] if action["status"] == "pending"]
    parts = (
        f"### Mission: {view['doing'].lower()}",
        " ".join(filter(None, news)),
        defuse(output, 1000),
        f"The agent says: {_line(conclusion, 500)}"
        if (conclusion := view.get("conclusion"))
        else "",
        f"**Mode:** {mode(view)} · **Round:** {view['round']} · **Cost:** {cost(view)}",
        _list("Criteria", map(criterion_line, view["criteria"])),
        _list("Cross-check", map(_verdict, view["cross_check"])),
        _list(
            "Decisions", (_decision(decision) for decision in decisions if not decision["alone"])
        ),
        _list(ALONE, (_decision(decision) for decision in decisions if decision["alone"])),
        _list("Pending actions", map(_action, pending)),
        _list(
            "Refused by the guard", (inline_code(refusal["action"]) for refusal in view["refused"])
        ),
        _list("Left out of every checkpoint", map(inline_code, view["left_out"])),
        _list("Checkpoints", map(_checkpoint, view["checkpoints"])),
        _whole_diff(view["preview"] or ""),
    )
    return "\n\n".join(filter(None, parts))


def _repair(repair: View) -> str:
    checks = ", ".join(map(inline_code, repair["checks"][:5]))
    what = f"the failure of {checks}" if checks else "its pull request"
    return f"It is repairing {what} (round {repair['round']} of {repair['rounds']})."


def _list(title: str, lines: Iterable[str]) -> str:
    rows = [f"- {line}" for line in lines]
    earlier = [f"- … {len(rows) - _ROWS} earlier ones"] if len(rows) > _ROWS else []
    return "\n".join([f"**{title}**", "", *earlier, *rows[-_ROWS:]]) if rows else ""


def _verdict(judge: View) -> str:
    verdict = {"pass": "passes it", "block": "blocks it", None: "has not judged this commit"}
    findings = (f"\n  - {_line(finding['text'])}" for finding in judge["findings"][:5])
    unseen = ", ".join(map(inline_code, judge.get("not_shown", ())[:5]))
    more = " and more" if len(judge.get("not_shown", ())) > 5 else ""
    gap = f" It was not shown all of {unseen}{more}." if unseen else ""
    return f"`{judge['agent']}` {verdict[judge['verdict']]}.{gap}{''.join(findings)}"


def _decision(decision: View) -> str:
    answer = " — ".join(_line(words) for words in (decision["chosen"], decision["text"]) if words)
    by = "" if decision["alone"] else f" ({_line(decision['by'])})"
    return f"{_line(decision['question'])} → {answer}{by}"


def _action(action: View) -> str:
    return f"Q{action['card']}: {inline_code(action['request'])}"


def _checkpoint(checkpoint: View) -> str:
    where = "pushed" if checkpoint["published"] else "not pushed"
    return "Checkpoint {number}, round {round}: `{sha:.7}`, ".format_map(checkpoint) + where


def _whole_diff(preview: str) -> str:
    """Return the preview in a folded block, if it is too long for the question to show."""
    if len(preview) <= SHOWN_IN_A_QUESTION:
        return ""
    shown = defuse(preview, _LONGEST_PREVIEW)
    return f"<details><summary>The change to approve</summary>\n\n{shown}\n\n</details>"


def _line(text: str, limit: int = 200) -> str:
    return defuse_line(text, limit)


ALONE = "Decided without asking (unattended mode)"


def mode(view: View) -> str:
    if view["mode"] == "unattended":
        return "unattended"
    if view["unattended_wanted"] and view["subscription"]:
        return "normal, since an agent that is billed by subscription always works interactively"
    return f"normal ({view['autonomy']})"


def cost(view: View) -> str:
    """Word the mission's cost. A cost that wasn't reported is unknown, and never zero."""
    if view["usd"] is None:
        return "unknown" if view["turns"] else "nothing yet"
    unknown = f", and unknown for {view['cost_unknown']} of {view['turns']} turns"
    return f"${view['usd']:.2f}{unknown if view['cost_unknown'] else ''}"
