"""Reports across all subjects: what waits, what has just happened, and what each day has cost."""

from sqlalchemy import func, select

from bot.reports import visible
from bot.reports.why import ids_in, sentence
from bot.store import queries
from bot.store.access import OWNER, Access
from bot.store.indexes import ATTEMPTS, CARDS
from bot.store.names import NAMES
from bot.store.store import Store
from bot.store.tables import FACTS
from bot.timestamps import iso
from kernel import facts
from kernel.budgets import DAY
from kernel.records import Time
from kernel.state import Notice
from pipeline.delivery.targets.facts import RunningChanged
from pipeline.notifications import CardPosted

_FACTS_READ = 200
_FACTS_SEARCHED = 20_000
"""News is looked for in this many facts, so a long log doesn't slow a quiet repository's page."""
_ROUTINE = (facts.RunQueued, facts.RunStarted, facts.RunHeld, CardPosted, RunningChanged)


def count_open_cards(store: Store, access: Access = OWNER) -> int:
    shown = CARDS.c.state == "open", visible.cards_for(access)
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).where(*shown)) or 0


def pressing_cards(store: Store, limit: int, access: Access = OWNER) -> list[queries.StoredCard]:
    """Return the open cards: questions, then notices, then questions for an issue's reporter."""
    found = queries.open_cards_where(store, 10 * limit, visible.cards_for(access))
    return sorted(found, key=urgency)[:limit]


def urgency(stored: queries.StoredCard) -> tuple[int, int]:
    content, number = stored.card.content, stored.card.number
    if isinstance(content, Notice):
        return 1, number
    return 2 if content.audience == "reporter" else 0, number


def lately(store: Store, limit: int, access: Access = OWNER) -> list[dict[str, object]]:
    """Return the latest news of each subject, newest first."""
    news: dict[str, dict[str, object]] = {}
    last = select(func.max(FACTS.c.seq)).scalar_subquery()
    recent = select(FACTS).where(
        FACTS.c.seq > last - _FACTS_SEARCHED, access.read.subjects(FACTS.c.subject)
    )
    for entry in store.facts(recent.order_by(FACTS.c.seq.desc()).limit(_FACTS_READ)):
        if len(news) == limit or entry.subject in news or isinstance(entry.fact, _ROUTINE):
            continue
        if visible.sees_fact(access, entry) and (text := sentence(store, entry.fact)):
            name = _item_name(store, entry.subject) or f"E{entry.input}"
            news[entry.subject] = {
                "seq": entry.seq,
                "at": iso(entry.at),
                "text": text,
                "ids": ids_in(store, entry.fact),
                "subject": name,
            }
    return list(news.values())


def by_day(
    store: Store, since: Time, access: Access = OWNER
) -> tuple[dict[int, int], dict[int, float]]:
    """Return the number of runs and the reported dollars, each by days since the epoch."""
    day = func.floor(ATTEMPTS.c.at / DAY).label("day")
    cost = func.sum(ATTEMPTS.c.usd).filter(access.write.runs(ATTEMPTS.c.run))
    totals = select(day, func.count(ATTEMPTS.c.run.distinct()), cost).where(
        ATTEMPTS.c.at >= since, access.read.runs(ATTEMPTS.c.run)
    )
    with store.database.read() as connection:
        rows = connection.execute(totals.group_by("day")).all()
    runs = {int(day): count for day, count, _ in rows}
    return runs, {int(day): usd for day, _, usd in rows if usd is not None}


def _item_name(store: Store, subject: str) -> str | None:
    repo, _, number = subject.partition("#")
    if not (repo.isdecimal() and number.isdecimal()):
        return None
    with store.database.read() as connection:
        name = connection.scalar(select(NAMES.c.name).where(NAMES.c.repo == int(repo)))
    return name and f"{name}#{number}"
