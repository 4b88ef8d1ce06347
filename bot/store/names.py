"""Every name that a repository has been seen under, so that people can ask by name."""

from collections.abc import Iterator

from sqlalchemy import BigInteger, Column, Connection, String, Table, select

from bot.errors import Failure
from bot.settings.values import did_you_mean
from bot.store.access import EVERYTHING, Scope
from bot.store.projection import Logged, Projection, Put
from bot.store.tables import METADATA
from kernel.state import State
from pipeline.places import Item

NAMES = Table(
    "names",
    METADATA,
    # The repository's `owner/name`, in lower case.
    Column("name", String, primary_key=True),
    Column("repo", BigInteger, primary_key=True),
)


def repo_ids(connection: Connection, name: str) -> list[int]:
    """Return the ids of the repositories that have had this name, newest first.

    There can be several, since a name that a rename has freed can be taken again.
    """
    found = select(NAMES.c.repo).where(NAMES.c.name == name.lower())
    return list(connection.scalars(found.order_by(NAMES.c.repo.desc())))


def scope_of(connection: Connection, place: str | None, scope: Scope = EVERYTHING) -> Scope:
    """Narrow the scope to the repositories in `OWNER` or `OWNER/REPO`, or fail if there is none.

    With no place, the scope stays whole. A repository outside it is neither returned nor suggested.
    """
    if place is None:
        return scope
    name = place.strip().strip("/").lower()
    inside = NAMES.c.name.startswith(f"{name}/", autoescape=True) | (NAMES.c.name == name)
    ids = connection.scalars(select(NAMES.c.repo).where(inside).distinct())
    if found := frozenset(filter(scope.has_repo, ids)):
        return Scope(repos=found)
    known = {each.name for each in connection.execute(select(NAMES)) if scope.has_repo(each.repo)}
    choices = known if "/" in name else {each.partition("/")[0] for each in known}
    raise Failure(f"Nothing is recorded about `{place}`.{did_you_mean(name, choices)}")


def _project(logged: Logged, state: State) -> Iterator[Put]:
    """Note the repository of any issue or pull request in the fact's fields, or in their fields."""
    for part in vars(logged.fact).values():
        for value in (part, getattr(part, "topic", None), getattr(part, "item", None)):
            if isinstance(value, Item):
                yield Put(NAMES, {"name": value.repo.name.lower(), "repo": value.repo.id})


NAMES_PROJECTION = Projection((NAMES,), _project)
