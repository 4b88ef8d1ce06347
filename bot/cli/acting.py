"""Handing an input to the store from the command line. A running service sees it in a second."""

import getpass

from bot.secrets import Scrubber
from bot.settings.operator import load_operator
from bot.store.envelopes import Envelope, Outcome
from bot.store.opening import open_store
from kernel.records import Input
from kernel.text import Shelf, Text


class Operator:
    """Whoever can read the home is the operator."""

    def __init__(self) -> None:
        self.settings = load_operator()
        self.store = open_store(self.settings)
        self._shelf = Shelf()
        try:
            self.name = f"{getpass.getuser()} (command line)"
        except (KeyError, OSError):  # a container's user may have no name
            self.name = "the operator (command line)"

    def text(self, body: str) -> Text:
        return self._shelf.put(Scrubber(self.settings.secrets()).scrub(body))

    def send(self, stream: str, input: Input, key: str | None = None) -> Outcome:
        envelope = Envelope(stream, input, "the command line", key, self._shelf.bodies)
        return self.store.commit([envelope])[0]
