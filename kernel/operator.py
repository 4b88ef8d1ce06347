"""The operator's stream, which holds the pauses and the notices that belong to no thread.

A pause has a scope: everything, or one owner, repository, agent or rule. No run in that scope
starts until the pause ends.
"""

from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from typing import Any

from kernel import cards
from kernel.facts import CardAnswered
from kernel.records import Fact, Input, Record, Time, Topic
from kernel.state import Notice, Question
from kernel.text import Words
from kernel.timers import Later
from kernel.turn import Turn

STREAM = "operator"
EVERYTHING = "everything"
SELF = "autoloop"
PAUSE_AFTER_PAST_RESET = 15 * 60
"""How long an agent is paused if the time at which its limit should have ended has passed."""
SHORTEST_PAUSE = 60
"""A limit that ends sooner counts as past, since each new pause notifies a person."""
LONGEST_PAUSE = 32 * 86400
"""Vendors' limits last a month at most, so a later time is a mistake, and the agent tries again."""


class ServiceTopic(Topic, tag="topic.service"):
    @property
    def subject(self) -> str:
        return STREAM

    @property
    def title(self) -> str:
        return "autoloop"


class Tell(Input, tag="operator.tell"):
    notice: Notice


class Pause(Input, tag="operator.pause"):
    scope: str
    by: str
    reason: Words | None = None
    until: Time | None = None


class Resume(Input, tag="operator.resume"):
    scope: str
    by: str


class AgentUnusable(Input, tag="operator.agent_unusable"):
    """No run of this agent can work until a person acts, or until a vendor's limit ends.

    The same record is the purpose of the card that asks the person.
    """

    agent: str
    cause: Words
    until: Time | None = None


class LimitEnded(Input, tag="operator.limit_ended"):
    """The time has come at which a vendor's limit on this agent was to end."""

    agent: str
    until: Time


class PauseEnded(Input, tag="operator.pause_ended"):
    """The time has come until which somebody paused this scope."""

    scope: str
    until: Time


class Restore(Input, tag="operator.restore"):
    backed_up_at: Time


class Restored(Fact, tag="operator.restored"):
    """A backup was restored, so this log lacks what was done between the two times."""

    backed_up_at: Time
    at: Time


class Paused(Fact, tag="operator.paused"):
    scope: str
    by: str
    reason: Words | None = None
    until: Time | None = None

    @property
    def sentence(self) -> str:
        return f"{self.scope[0].upper()}{self.scope[1:]} is paused by {self.by}."


class Resumed(Fact, tag="operator.resumed"):
    scope: str
    by: str


class Pauses(Record, tag="operator.pauses"):
    by_scope: dict[str, Paused] = field(default_factory=dict)


def agent_scope(agent: str) -> str:
    return f"agent {agent}"


def rule_scope(rule: str) -> str:
    return f"rule {rule}"


def place_scope(place: str) -> str:
    """Return the scope for `OWNER` or `OWNER/REPO`."""
    return f"{'repository' if '/' in place else 'owner'} {place.lower()}"


def scopes(repo: str | None = None, agent: str | None = None, rule: str | None = None) -> list[str]:
    """Return every scope whose pause would hold this work."""
    found = [EVERYTHING]
    if repo:
        found += [place_scope(repo), place_scope(repo.partition("/")[0])]
    if agent:
        found += [agent_scope(agent)]
    if rule:
        found += [rule_scope(rule)]
    return found


def pause_over(pauses: Mapping[str, Paused], among: Iterable[str], now: Time) -> Paused | None:
    """Return the first pause that is in force on any of these scopes."""
    found = (pauses[scope] for scope in among if scope in pauses)
    return next((pause for pause in found if pause.until is None or pause.until > now), None)


def tell(turn: Turn[Any], notice: Notice, once_a_day: str) -> None:
    """Send the operator a notice, at most once a day for each value of `once_a_day`.

    Nothing is shown while an earlier notice with that value is still open.
    """
    day = int(turn.now // 86400)
    turn.send(STREAM, Tell(replace(notice, key=once_a_day)), key=f"{once_a_day}/{day}")


class OperatorProcess:
    initial = Pauses()

    def evolve(self, state: Pauses, fact: Fact) -> Pauses:
        match fact:
            case Paused(scope=scope):
                return Pauses({**state.by_scope, scope: fact})
            case Resumed(scope=scope):
                return Pauses(
                    {other: pause for other, pause in state.by_scope.items() if other != scope}
                )
            case _:
                return state

    def decide(self, turn: Turn[Pauses], input: Input) -> None:
        match input:
            case Tell(notice=notice):
                cards.open_card(turn, ServiceTopic(), notice)
            case Pause(scope=scope, by=by, reason=reason, until=until):
                turn.record(None, Paused(scope, by, reason, until))
                if until is not None:
                    alarm = Later(f"pause/{scope}/{until}", PauseEnded(scope, until))
                    turn.order(alarm, after=until - turn.now)
            case PauseEnded(scope=scope, until=until):
                if scope in turn.own.by_scope and turn.own.by_scope[scope].until == until:
                    turn.record(None, Resumed(scope, SELF))
            case Resume(scope=scope, by=by) if scope in turn.own.by_scope:
                turn.record(None, Resumed(scope, by))
            case Restore(backed_up_at=backed_up_at):
                turn.record(None, Restored(backed_up_at, turn.now))
            case AgentUnusable():
                _pause_agent(turn, input)
            case LimitEnded(agent=agent, until=until):
                pause = turn.own.by_scope.get(agent_scope(agent))
                if pause and pause.by == SELF and pause.until == until:
                    turn.record(None, Resumed(pause.scope, SELF))
            case _:
                pass

    def react(self, turn: Turn[Pauses], fact: Fact) -> None:
        match fact:
            case CardAnswered(card=card, answer=answer) if answer.choice == 0:
                if isinstance(card.purpose, AgentUnusable):
                    self.decide(turn, Resume(agent_scope(card.purpose.agent), answer.by))
            case CardAnswered(card=card, answer=answer) if answer.choice == 1:
                if isinstance(card.purpose, AgentUnusable):
                    _leave_paused(turn, card.purpose.agent, answer.by)
            case Resumed(scope=scope, by=by):
                _close_agent_cards(turn, scope, by)
            case _:
                pass


def _pause_agent(turn: Turn[Pauses], unusable: AgentUnusable) -> None:
    """Pause the agent and open one card about it, unless it is paused already."""
    agent, cause, until = unusable.agent, unusable.cause, unusable.until
    scope = agent_scope(agent)
    if pause_over(turn.own.by_scope, [scope], turn.now):
        return
    # A run can meet the next limit before the end of the last one has been handled.
    _close_agent_cards(turn, scope, SELF)
    if until is not None:
        if until < turn.now + SHORTEST_PAUSE:
            until = turn.now + PAUSE_AFTER_PAST_RESET
        until = min(until, turn.now + LONGEST_PAUSE)
        turn.order(Later(f"{scope}/{until}", LimitEnded(agent, until)), after=until - turn.now)
    turn.record(None, Paused(scope, SELF, cause, until))
    options = ("It is mended: go on", "Leave it paused")
    question = Question(f"The agent {agent} can't run, and is paused", cause, options)
    cards.open_card(turn, ServiceTopic(), question, purpose=unusable)


def _leave_paused(turn: Turn[Pauses], agent: str, by: str) -> None:
    """Make a pause that would end with a vendor's limit last until a person resumes the agent."""
    pause = turn.own.by_scope.get(agent_scope(agent))
    if pause and pause.by == SELF and pause.until is not None:
        turn.record(None, replace(pause, by=by, until=None))


def _close_agent_cards(turn: Turn[Pauses], scope: str, by: str) -> None:
    for card in turn.desk.cards.values():
        purpose = card.purpose
        if isinstance(purpose, AgentUnusable) and agent_scope(purpose.agent) == scope:
            cards.resolve(turn, card.number, "The agent was resumed.", by)
