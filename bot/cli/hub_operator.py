"""The operator at the command line, with the rules in force at hand."""

from typing import Self

from bot.cli.acting import Operator
from bot.cli.output import print_error
from bot.errors import BadUsage
from bot.hub.routing import find_rule
from bot.runtime.performing import ScrubbingShelf
from bot.secrets import Scrubber
from bot.settings.rules import RuleSettings, RulesFile
from bot.settings.values import did_you_mean
from bot.store.envelopes import Envelope, Outcome
from kernel.fields import Invalid
from kernel.turn import Message


class HubOperator(Operator):
    """Inside its `with` block, an invalid field is bad usage."""

    def __init__(self) -> None:
        super().__init__()
        file = RulesFile(self.settings)
        if file.problem:
            print_error(f"warning: {file.problem}")
        self.rules = file.current()
        self.shelf = ScrubbingShelf(Scrubber(self.settings.secrets() | self.rules.secrets()).scrub)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, Invalid):
            raise BadUsage(f"{error}.") from None

    def rule(self, name: str) -> RuleSettings:
        if rule := find_rule(self.rules, name):
            return rule
        hint = did_you_mean(name, [rule.name for rule in self.rules.rules])
        raise BadUsage(f"rules.json has no rule named {name}.{hint}")

    def post(self, message: Message) -> Outcome:
        stream, input, texts = message.stream, message.input, self.shelf.bodies
        envelope = Envelope(stream, input, "the command line", message.key, texts, message.hops)
        return self.store.commit([envelope])[0]
