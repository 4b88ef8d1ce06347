"""Adds a delivery's place in line to what `why` says of it. The status comment doesn't show it."""

from typing import cast

from bot.features.delivery import views, waiting_reverts
from bot.store.store import Store
from pipeline.delivery.positions import Position, positions
from pipeline.delivery.state import Deliveries
from pipeline.places import deliveries_stream, repo_id_of

_MOST_NAMED = 5


def standing(store: Store, subject: str) -> dict[str, object]:
    if not (view := views.standing(store, subject)):
        return waiting_reverts.standing(store, subject)
    everyone = cast(Deliveries, store.state(deliveries_stream(repo_id_of(subject))).own)
    for position in positions(everyone):
        if position.delivery.item.subject == subject and position.place:
            return view | {"place": position.place, "place_in_words": _describe(position)}
    return view | {"place": None}


def _describe(position: Position) -> str:
    if not position.ahead:
        return "It is next in line."
    named = ", ".join(f"#{number}" for number in position.ahead[:_MOST_NAMED])
    more = len(position.ahead) - _MOST_NAMED
    rest = f" and {more} more" if more > 0 else ""
    return f"It is number {position.place} in line, behind {named}{rest}."
