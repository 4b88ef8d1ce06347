"""Lists and views, cut down to what somebody may see.

A reader of a repository sees what autoloop also says on GitHub. A run's words, a mission's work,
an approval's text, notices and costs need write access. Each view lists what a reader gets, so a
field or a fact that is added later stays hidden from readers until it is named here. A reader's
view has `read_only`, so that pages offer no controls for it.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import ColumnElement

from bot.features.missions.views import MISSION_SUBJECT, missions_under_way
from bot.features.runs import overview
from bot.features.runs.views import card_view, run_view
from bot.store import names, queries
from bot.store.access import Access
from bot.store.indexes import CARDS, StoredRun
from bot.store.projection import Logged
from bot.store.store import Store
from kernel import facts
from kernel.state import Question
from pipeline.delivery.facts import DeliveryFact, LabelIgnored
from pipeline.delivery.repair_story import RepairStoryFact
from pipeline.delivery.targets.facts import Restored, TakenBack

View = dict[str, Any]

_MISSION = "mission/"
_CARD_FOR_READERS = (
    *("card", "id", "kind", "subject", "title", "text", "options", "open", "opened_at"),
    *("outcome", "recommend", "audience", "approval", "takes_words"),
)
_RUN_FOR_READERS = (
    *("run", "id", "subject", "task", "rule", "agent", "state", "held", "until", "attempts"),
    *("queued_at", "finished_at"),
)
_MISSION_FOR_READERS = (
    *("stream", "subject", "title", "agent", "phase", "doing", "mode", "round", "pull_request"),
    *("on_pull_request", "repairing"),
)
_FACTS_FOR_READERS = (
    DeliveryFact | LabelIgnored | TakenBack | Restored | facts.RunQueued | facts.RunStarted
)


def cards_for(access: Access) -> ColumnElement[bool]:
    """Return the condition on `CARDS`. An item's questions are also comments on GitHub."""
    asked_there = (CARDS.c.kind == "question") & access.read.subjects(CARDS.c.subject)
    return asked_there | access.write.subjects(CARDS.c.subject)


def sees_card(access: Access, stored: queries.StoredCard) -> bool:
    scope = access.read if isinstance(stored.card.content, Question) else access.write
    return scope.has(stored.card.topic.subject)


def sees_fact(access: Access, entry: Logged) -> bool:
    if access.write.has(entry.subject):
        return True
    if not access.read.has(entry.subject) or isinstance(entry.fact, RepairStoryFact):
        return False
    if isinstance(entry.fact, facts.CardOpened | facts.CardAnswered | facts.CardResolved):
        return isinstance(entry.fact.card.content, Question)
    return isinstance(entry.fact, _FACTS_FOR_READERS)


def card(store: Store, access: Access, stored: queries.StoredCard) -> View:
    view = card_view(store, stored)
    if access.write.has(stored.card.topic.subject):
        return view
    shown = _for_reader(view, _CARD_FOR_READERS)
    # An approval shows the command or the diff that waits for it.
    return shown | {"text": ""} if view.get("approval") else shown


def run(store: Store, access: Access, row: StoredRun) -> View:
    view = run_view(store, row)
    if access.write.has(row.subject):
        return view
    return _for_reader(view, _RUN_FOR_READERS) | {"summary": None}


def missions(store: Store, access: Access, *only: ColumnElement[bool]) -> list[View]:
    """Return the missions under way. `only` are conditions on `STREAMS`."""
    return [
        view
        if access.write.has(view["stream"].removeprefix(_MISSION))
        else _for_reader(view, _MISSION_FOR_READERS)
        for view in missions_under_way(store, access.read.subjects(MISSION_SUBJECT), *only)
    ]


def standing_for_reader(standing: Mapping[str, Any]) -> View:
    """Cut down how an item stands. Its delivery stays whole, as the status comment has it too.

    Shadow mode writes no such comment, so its verdicts are left out.
    """
    is_delivery = "shadow" not in standing and ("steps" in standing or "waiting_revert" in standing)
    shown: View = {**standing, "read_only": True} if is_delivery else {"read_only": True}
    if "mission" in standing:
        shown["mission"] = _for_reader(standing["mission"], _MISSION_FOR_READERS)
    return shown


def pauses(store: Store, access: Access) -> list[View]:
    """Return the pauses in force. Only the operator sees any but those of single repositories."""
    found = overview.pauses(store)
    if access.is_owner:
        return found
    with store.database.read() as connection:

        def is_shown(scope: str) -> bool:
            kind, _, name = scope.partition(" ")
            ids = names.repo_ids(connection, name) if kind == "repository" else []
            return bool(ids) and all(map(access.read.has_repo, ids))

        return [pause for pause in found if is_shown(str(pause["scope"]))]


def _for_reader(view: Mapping[str, Any], fields: Iterable[str]) -> View:
    return {name: view[name] for name in fields if name in view} | {"read_only": True}
