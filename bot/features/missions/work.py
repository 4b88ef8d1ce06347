"""What a person needs to judge a mission beyond its view, and which missions wait for one."""

from typing import Any

from sqlalchemy import func, select

from bot.features.missions.views import IS_MISSION, MISSION_SUBJECT
from bot.store.access import Scope
from bot.store.store import Store
from bot.store.tables import STREAMS
from pipeline.mission.state import current_mission

HALTED = STREAMS.c.state.contains('"phase":"halted"')
"""The condition on a mission's stream. Inside a stored string, these quotes would be escaped."""


def count_halted(store: Store, scope: Scope) -> int:
    with store.database.read() as connection:
        halted = select(func.count()).where(IS_MISSION, HALTED, scope.subjects(MISSION_SUBJECT))
        return connection.scalar(halted) or 0


def work_view(store: Store, stream: str) -> dict[str, Any]:
    """Return the mission's latest change, and what people have told it."""
    if (mission := current_mission(store.state(stream))) is None:
        return {}
    verified = mission.verification
    # A change that holds a secret is shown nowhere.
    is_shown = verified and verified.sha == mission.head and not verified.leak
    return {
        "change": store.text(verified.preview) if verified and is_shown else None,
        "remarks": [
            {
                "by": remark.by,
                "text": store.text(remark.text),
                "path": remark.path and store.text(remark.path),
                "line": remark.line,
            }
            for remark in mission.instructions
        ],
    }
