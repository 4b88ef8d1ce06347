"""Stacks: a pull request whose base is the branch of another one, the one below.

A stack merges from the bottom, and nothing is merged into a member's branch. So a request for an
upper member is for a patch, and has to outlast a change of base, which ends any other request:

1. While the one below is open, the id of the patch is recorded, and again at each push that moves
   the request (`Stacked`). It is never worked out later, when the branch below may have changed.
2. Once that is merged, the pull request is moved to its base: by GitHub in its own stacks or when
   it deletes the branch, and otherwise by autoloop.
3. The request follows (`Restacked`) if no person moved it, and a merge would apply the same patch.
4. A change of base starts no CI, and after a squash the branch still has the old commits of the one
   below. So the head must take in that one's merge: GitHub rebases its own stacks, and autoloop
   updates the others. The patch is compared once more on the new head (`Unstacked`).

`follow_base` decides steps 2 and 3 before the head is looked at, and `follow_head` steps 1 and 4
once the request covers the head.
"""

from kernel.records import Input
from kernel.turn import Turn
from pipeline.delivery.authority import AGAIN, BASE_CHANGES, Withdrawn
from pipeline.delivery.effects import OnPull
from pipeline.delivery.facts import Bound
from pipeline.delivery.observation import BeforeMerge, PullObservation, StackView
from pipeline.delivery.progress import observe_again
from pipeline.delivery.stack_state import (
    RestackAction,
    RestackAsked,
    Restacked,
    RestackRefused,
    Stack,
    Stacked,
    Unstacked,
)
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Blocked, Verdict, Waiting, code

MOST_ATTEMPTS = 5
_SECONDS_TO_TAKE_EFFECT = 60
_SECONDS_FOR_GITHUB_TO_RESTACK = 120


class Restack(OnPull, tag="delivery.restack"):
    """Move the pull request to `new_base`, or update its branch, if it still is as observed."""

    attempts = 3

    action: RestackAction
    head: str
    base: str
    new_base: str

    @property
    def key(self) -> str:
        return f"restack/{self.item.number}"


class RestackEnded(Input, tag="delivery.restack_ended"):
    restack: Restack
    refusal: str | None = None


def follow_base(
    turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation, before: BeforeMerge
) -> Withdrawn | Verdict | None:
    """Follow the merge of the one below. None means that the request covers the present base."""
    pull, stack, view = observation.pull, delivery.stack, before.stack
    if delivery.base == pull.base:
        if stack and view and pull.in_stack and view.below.merged and stack.moved_at is None:
            # GitHub's rebase may come before its change of base, and can't be judged until then.
            return _await_github(delivery, view, observation)
        return None
    moved = Withdrawn(f"The base was changed from {code(delivery.base or '')}. {AGAIN}")
    if stack is None or view is None or stack.moved_at is not None:
        return moved
    event = observation.latest(*BASE_CHANGES)
    if event is None or event.id <= stack.asked_for.base_event or not view.below.merged:
        finding_out = Waiting("Finding out who changed its base.", on="stack")
        return _for_a_while(delivery, finding_out, _SECONDS_TO_TAKE_EFFECT, turn) or moved
    is_automatic = event.kind == "automatic_base_change_succeeded" or event.by == observation.me
    if not is_automatic or view.below.base != pull.base:
        return moved
    if not view.applies(stack.asked_for.patch):
        is_rebase_due = pull.in_stack and not view.has_merge_below
        waiting = _await_github(delivery, view, observation) if is_rebase_due else None
        return waiting if isinstance(waiting, Waiting) else _differs(view, pull.base)
    restacked = Restacked(number=delivery.number, below=stack.below, base=pull.base, at=turn.now)
    turn.record(delivery.item, restacked)
    return None


def follow_head(
    turn: Turn[Deliveries],
    delivery: Delivery,
    bound: Bound,
    observation: PullObservation,
    before: BeforeMerge,
) -> Withdrawn | Verdict | None:
    """Note the patch that is asked for, and take the next step that the stack needs.

    None means that the steps may be judged.
    """
    pull, stack, view = observation.pull, delivery.stack, before.stack
    if view is None:
        return None
    # A writer's push or a repair asks for a new patch. An update or a rebase must keep the old one.
    if stack is None or (stack.asked_for.head != bound.head and not bound.update):
        if stack and bound.repaired and not _adds_only_the_repair(stack, view):
            return Withdrawn(
                f"It was repaired, but #{stack.below} has changed or conflicts with it, so a merge "
                f"may bring more than was asked for. Look at its diff. {AGAIN}"
            )
        stack = _note_patch(turn, delivery, view, observation)
    if stack.moved_at is None:
        if view.below.merged and _is_on_branch_below(view, before):
            return _ask(turn, delivery, stack, "retarget", view, observation, before)
        return None
    if not view.applies(stack.asked_for.patch):
        return _differs(view, pull.base)
    if view.has_merge_below:
        turn.record(delivery.item, Unstacked(delivery.number))
        return None
    if pull.in_stack:
        return _await_github(delivery, view, observation)
    return _ask(turn, delivery, stack, "update", view, observation, before)


def take_result(turn: Turn[Deliveries], ended: RestackEnded) -> None:
    restack = ended.restack
    delivery = turn.own.by_number.get(restack.item.number)
    if delivery is None or delivery.stack is None:
        return
    if ended.refusal and (delivery.head, delivery.base) == (restack.head, restack.base):
        turn.record(delivery.item, RestackRefused(delivery.number, ended.refusal))
    observe_again(turn, delivery)


def _is_on_branch_below(view: StackView, before: BeforeMerge) -> bool:
    """Say whether the base is still just that one's branch: not protected, or proposed anew."""
    return before.base_pull is not None and before.base_pull.number == view.below.number


def _adds_only_the_repair(stack: Stack, view: StackView) -> bool:
    """Say whether the patch under a repair is still the one that was asked for.

    Nobody has asked for a commit that the one below has dropped since, and this branch still has.
    """
    return stack.asked_for.patch is not None and stack.asked_for.patch == view.patch_before_repair


def _note_patch(
    turn: Turn[Deliveries], delivery: Delivery, view: StackView, observation: PullObservation
) -> Stack:
    event = observation.latest(*BASE_CHANGES)
    stacked = Stacked(
        number=delivery.number,
        below=view.below.number,
        head=observation.pull.head,
        patch=view.patch,
        base_event=event.id if event else 0,
    )
    turn.record(delivery.item, stacked)
    stack = turn.own.by_number[delivery.number].stack
    assert stack
    return stack


def _ask(
    turn: Turn[Deliveries],
    delivery: Delivery,
    stack: Stack,
    action: RestackAction,
    view: StackView,
    observation: PullObservation,
    before: BeforeMerge,
) -> Verdict:
    """Ask GitHub to move or to update the pull request, unless an earlier attempt may yet work."""
    pull, new_base = observation.pull, code(view.below.base)
    if before.pause:
        return Waiting(f"{before.pause} Its stack goes on when the pause ends.", on="pause")
    is_due = not stack.attempts or turn.now >= stack.attempts[-1].at + _SECONDS_TO_TAKE_EFFECT
    if stack.refusal or (is_due and len(stack.attempts) >= MOST_ATTEMPTS):
        why = stack.refusal or "GitHub was asked, and nothing came of it."
        if action == "retarget":
            remedy = "Change the base and add the label again."
            return Blocked(f"It can't be moved to {new_base}. {why} {remedy}", on="base")
        remedy = f"Bring it up to date with {new_base}; delivery then goes on by itself."
        return Blocked(f"The branch can't be updated. {why} {remedy}", on="base")
    if is_due:
        turn.record(delivery.item, RestackAsked(delivery.number, action, turn.now))
        restack = Restack(
            item=delivery.item,
            action=action,
            head=pull.head,
            base=pull.base,
            new_base=view.below.base,
        )
        turn.order(restack)
    return Waiting(
        f"#{stack.below} is merged, so this moves to {new_base}, and its checks run again there.",
        on="stack",
        again_at=delivery.soon(turn.now),
    )


def _await_github(delivery: Delivery, view: StackView, observation: PullObservation) -> Verdict:
    merged, new_base = f"#{view.below.number} is merged", code(view.below.base)
    if observation.at < (view.below.closed_at or 0) + _SECONDS_FOR_GITHUB_TO_RESTACK:
        reason = f"{merged}, so GitHub is to rebase this onto {new_base}."
        return Waiting(reason, on="stack", again_at=delivery.soon(observation.at))
    reason = f"{merged}, but GitHub has not rebased this onto {new_base}. Rebase the stack."
    return Blocked(reason, on="base")


def _for_a_while(
    delivery: Delivery, waiting: Waiting, seconds: float, turn: Turn[Deliveries]
) -> Waiting | None:
    """Return the verdict until it has stood for this long. GitHub's reads lag behind each other."""
    if delivery.steps.merge == waiting and turn.now >= delivery.judged_at + seconds:
        return None
    return Waiting(waiting.reason, on=waiting.on, again_at=delivery.soon(turn.now))


def _differs(view: StackView, base: str) -> Withdrawn:
    merged = f"#{view.below.number} is merged"
    if view.patch is None:
        return Withdrawn(
            f"{merged}, and this has conflicts with {code(base)}, as is common after a squash. "
            "Rebase it, and add the label again."
        )
    return Withdrawn(
        f"{merged}, but a merge into {code(base)} would not apply the patch that was asked for. "
        f"Look at its diff. {AGAIN}"
    )
