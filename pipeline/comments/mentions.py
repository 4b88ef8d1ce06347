"""Finds the lines of a comment that address somebody by starting with `@` and a name."""

import re

from pipeline.comments.quoting import Place, read_lines

# A name with a slash is a team's.
_MENTION = re.compile(r" {0,3}@([\w-]++)(?:\[bot\])?(?!/)", re.ASCII)


def addressed(body: str) -> set[str]:
    """Return the names, in lower case, that start a line of the author's own prose."""
    prose = (line for line in read_lines(body) if line.place is Place.PROSE)
    return {found[1].lower() for line in prose if (found := _MENTION.match(line.source))}


def addresses_app(body: str, login: str) -> bool:
    """Return whether a line starts with `@` and the name of the App that has this login."""
    return login.removesuffix("[bot]").lower() in addressed(body)
