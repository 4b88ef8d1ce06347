"""What a version string says about the commit that is running."""

import re

from kernel.records import Record

_LONGEST = 200
_HEX = r"([0-9a-f]{7,40})"
_COMMIT_FORMS = (
    rf"(?:sha-)?{_HEX}(?:-dirty)?",
    rf"\S+-\d+-g{_HEX}(?:-dirty)?",  # git describe
    rf"[^\s+]+\+(?:g|git\.|sha\.)?{_HEX}(?:[.-]dirty|\.d\d{{8}})?",  # build metadata
)
_TAG = r"(?=.*\d)[a-z0-9]+(?:[._+@/-][a-z0-9]+)*"
_NO_PROOF = (
    r"[0-9a-f]+(?:-dirty)?|.*(?:-\d+-g|\+)[0-9a-f]+(?:-dirty)?",  # an id of the wrong length
    # These tags are moved to each new release, often before that is deployed.
    r"(?:.*[@/])?v?\d+(?:\.\d+)?|.*[._-]v\d+(?:\.\d+)?",
    r"(?:.*[._+@/-])?(?:latest|snapshot|x)(?:[._+@/-].*)?",
)


class CommitId(Record, tag="version.commit"):
    hex: str
    """7 to 40 digits, in lower case."""


class TagName(Record, tag="version.tag"):
    name: str
    """Safe in a URL path. Look it up among tags only: a branch may have the same name."""


def parse_version(text: str) -> CommitId | TagName | None:
    """None for a version that doesn't pin one commit, such as `main`, `v1` or `abc12`."""
    text = text.strip()
    if len(text) > _LONGEST or not text.isascii():
        return None
    lower = text.lower()
    for form in _COMMIT_FORMS:
        if found := re.fullmatch(form, lower):
            return CommitId(found[1])
    if re.fullmatch(_TAG, lower) and not any(re.fullmatch(form, lower) for form in _NO_PROOF):
        return TagName(text)
    return None
