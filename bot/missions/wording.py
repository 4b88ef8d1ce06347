"""The words that a mission's comment and the terminal share."""

from bot.missions.view import View

ALONE = "Decided without asking (unattended mode)"
RESULTS = {
    "open": ("⬜", "not checked yet"),
    "met": ("✅", "met"),
    "unmet": ("❌", "not met"),
    "judged": ("☑️", "passed by the cross-check"),
    "unverified": ("❔", "unverified"),
}


def mode(view: View) -> str:
    if view["mode"] == "unattended":
        return "unattended"
    if view["unattended_wanted"] and view["subscription"]:
        return "normal, since an agent that is billed by subscription always works interactively"
    return f"normal ({view['autonomy']})"


def cost(view: View) -> str:
    """A cost that wasn't reported is unknown, and never zero."""
    if view["usd"] is None:
        return "unknown" if view["turns"] else "nothing yet"
    unknown = f", and unknown for {view['cost_unknown']} of {view['turns']} turns"
    return f"${view['usd']:.2f}{unknown if view['cost_unknown'] else ''}"
