"""Words a mission's criteria, for its comment and for the description of its pull request."""

import re

from bot.features.missions.views import View
from bot.github.defuse import break_commit_markers, defuse_line
from bot.invisible import spell_out

RESULTS = {
    "open": ("⬜", "not checked yet"),
    "met": ("✅", "met"),
    "unmet": ("❌", "not met"),
    "judged": ("☑️", "passed by the cross-check"),
    "unverified": ("❔", "unverified"),
}
_HEADING = "**Criteria, as autoloop last checked them**"
_SECTION = re.compile(rf"{re.escape(_HEADING)}\r?\n(?:\r?\n- [^\r\n]*)+")


def criterion_line(criterion: View) -> str:
    sign, result = RESULTS[criterion["result"]]
    check = f" ({inline_code(criterion['check'])})" if criterion["check"] else ""
    cause = defuse_line(criterion["output"].partition("\n")[0], 200)
    return f"{sign} {defuse_line(criterion['text'], 200)}{check}: {result}. {cause}".strip()


def criteria_section(view: View) -> str:
    """Return the list for a description, which can become the message of a squashed commit."""
    rows = [f"- {break_commit_markers(criterion_line(each))}" for each in view["criteria"]]
    return "\n".join([_HEADING, "", *rows]) if rows else ""


def with_section(description: str, section: str) -> str:
    """Return the description with its list renewed. People's edits stay, a deletion included."""
    found = list(_SECTION.finditer(description))
    if not found:
        return description
    return description[: found[-1].start()] + section + description[found[-1].end() :]


def inline_code(text: str) -> str:
    """Return text as inline code.

    A `|` is not escaped, since in a list the backslash would show.
    """
    code = "`" + spell_out(text)[:150].replace("`", "'") + "`"
    return defuse_line(code, 300).replace(r"\|", "|")
