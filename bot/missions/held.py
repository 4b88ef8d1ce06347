"""What a person is shown of an action that the guard holds back."""

from bot.github.publishing import fenced
from kernel.text import Shelf
from pipeline.guard.policy import Ask, is_command
from pipeline.mission.state import Held


def hold(ask: Ask, shelf: Shelf, check: bool = False) -> Held:
    explanation = shelf.put(f"{fenced(_spelled_out(ask.request))}\n\n{ask.reason}")
    request = shelf.put(ask.request)
    if check:
        return Held("check", request, explanation)
    return Held("command" if is_command(ask.request) else "tool", request, explanation)


def _spelled_out(request: str) -> str:
    """A yes must not cover a character that can't be seen."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in request)
