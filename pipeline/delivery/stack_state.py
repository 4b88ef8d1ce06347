"""What a delivery remembers while its pull request is stacked on another, and the facts of that."""

from dataclasses import replace
from typing import Literal, assert_never

from kernel.records import Record, Time
from pipeline.delivery.facts import DeliveryFact
from pipeline.delivery.verdicts import code

RestackAction = Literal["retarget", "update"]


class Stacked(DeliveryFact, tag="delivery.stacked"):
    """The request is for this patch, on top of the pull request `below`."""

    below: int
    head: str
    patch: str | None
    """The id of what a merge of `head` would change. None if it has conflicts."""
    base_event: int
    """The id of the latest event about the base."""


class RestackAsked(DeliveryFact, tag="delivery.restack_asked"):
    action: RestackAction
    at: Time


class RestackRefused(DeliveryFact, tag="delivery.restack_refused"):
    reason: str


class Restacked(DeliveryFact, tag="delivery.restacked"):
    """The pull request below in the stack is merged, so the request is now for its base branch."""

    below: int
    base: str
    at: Time


class Unstacked(DeliveryFact, tag="delivery.unstacked"):
    """The head has taken in the merge of the one below, so it is a pull request like any other."""


StackFact = Stacked | RestackAsked | RestackRefused | Restacked | Unstacked


class Stack(Record, tag="delivery.stack"):
    asked_for: Stacked
    moved_at: Time | None = None
    """When the request moved to the base of the one below."""
    attempts: tuple[RestackAsked, ...] = ()
    refusal: str | None = None

    @property
    def below(self) -> int:
        return self.asked_for.below


def evolve_stack(stack: Stack | None, fact: StackFact) -> Stack | None:
    if stack is None:
        assert isinstance(fact, Stacked)
        return Stack(fact)
    match fact:
        case Stacked():
            return Stack(fact, moved_at=stack.moved_at)
        case RestackAsked():
            return replace(stack, attempts=(*stack.attempts, fact))
        case RestackRefused(reason=reason):
            return replace(stack, refusal=reason)
        case Restacked(at=at):
            return Stack(stack.asked_for, moved_at=at)
        case Unstacked():
            return None
        case _:
            assert_never(fact)


def without_attempts(stack: Stack | None) -> Stack | None:
    return stack and Stack(stack.asked_for, moved_at=stack.moved_at)


def narrate_stack(fact: StackFact) -> str:
    if isinstance(fact, Restacked):
        return (
            f"#{fact.below} is merged, and it would apply the same patch to {code(fact.base)}. "
            "The request moves there."
        )
    return ""  # The verdicts report the others.
