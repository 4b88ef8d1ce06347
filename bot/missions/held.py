"""What a person is shown of an action that the guard holds back."""

from bot.github.publishing import fenced
from kernel.text import Shelf
from pipeline.guard.policy import Ask, is_command
from pipeline.mission.state import Held


def hold(ask: Ask, shelf: Shelf, check: bool = False) -> Held:
    explanation = shelf.put(f"{fenced(ask.request)}\n\n{ask.reason}")
    request = shelf.put(ask.request)
    if check:
        return Held("check", request, explanation)
    return Held("command" if is_command(ask.request) else "tool", request, explanation)
