"""Whether a rule holds for a pull request's present head.

`why_not_pull` needs only the pull request itself, so the observer calls it to save the other reads.
Each reason is a clause that can follow "since".
"""

from collections.abc import Sequence
from itertools import takewhile

from kernel.records import Record, Time
from pipeline.delivery.authority import BASE_CHANGES
from pipeline.delivery.auto.evidence import Evidence
from pipeline.delivery.facts import Push
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.verdicts import code, commit, names
from pipeline.globs import matches_list
from pipeline.settings import AutoRule

_SECONDS_THE_LOG_MAY_LAG = 120
_SECONDS_A_DESCRIPTION_MAY_LAG = 120


class Holds(Record):
    since: Time
    """When the last thing happened that it took: the opening, a push, an approval, …"""
    pushes: tuple[Push, ...]
    """Every push that has led to the head, newest first."""


class Unmet(Record):
    reason: str


class Undecided(Record):
    """GitHub or the author has yet to catch up with the latest push."""

    reason: str
    until: Time


def judge_rule(rule: AutoRule, observation: PullObservation) -> Holds | Unmet | Undecided:
    pull, evidence = observation.pull, observation.evidence or Evidence()
    who = "no writer who neither opened it nor pushed to it"
    unapproved = Unmet(f"{who} has approved {commit(pull.head)}")
    if reason := why_not_pull(rule, observation):
        return Unmet(reason)
    if rule.approved and not evidence.approvals:
        return unapproved  # Nothing more may have been read.
    if reason := _why_not_change(rule, evidence):
        return Unmet(reason)
    pushes = pushes_to(pull.head, pull.opened_at, evidence.pushes)
    if pushes is None:
        # The log is read after the pull request, so it can also be the newer of the two.
        changed_at = max([evidence.changed_at, *(push.at for push in evidence.pushes)])
        until = changed_at + _SECONDS_THE_LOG_MAY_LAG
        if observation.at < until:
            return Undecided("Finding out who pushed new commits.", until)
        return Unmet(f"GitHub doesn't list every push that led to {commit(pull.head)}")
    if reason := _why_not_pushes(rule, observation, evidence, pushes):
        return Unmet(reason)
    since = max(pull.opened_at, observation.time_of("ready_for_review", "reopened"))
    if rule.approved:
        approved_at = _approved_at(observation, evidence, pushes)
        if approved_at is None:
            return unapproved
        since = max(since, approved_at)
    else:
        pushed_at = max((push.at for push in pushes if push.by != observation.me), default=0)
        if _was_moved_since(observation, pushed_at):
            return Unmet("its base was changed after the last push")
        since = max(since, pushed_at)
    doubt = _judge_updates(rule, observation, evidence, pushes) if rule.updates else None
    return doubt or Holds(since, pushes)


def lists(rule: AutoRule, login: str) -> bool:
    """Say whether the rule's `authors` has this login. An App may be listed without `[bot]`."""
    return not {login.lower(), login.lower().removesuffix("[bot]")}.isdisjoint(rule.authors)


def why_not_pull(rule: AutoRule, observation: PullObservation) -> str | None:
    pull = observation.pull
    if pull.author == observation.me:
        return "autoloop opened it"
    if rule.authors and not lists(rule, pull.author):
        return f"{pull.author} is not among its `authors`"
    if pull.fork:
        return "it comes from a fork"
    if pull.draft:
        return "it is a draft"
    for event in observation.events:
        if event.kind == "unlabeled" and event.by != observation.me:
            return f"{event.by} removed the label {code(observation.label)}"
    return None


def pushes_to(head: str, opened_at: Time, log: Sequence[Push]) -> tuple[Push, ...] | None:
    """Return the pushes from the branch's creation to `head`, or None if the log has a gap.

    A branch that was deleted and restored under the pull request keeps its earlier pushes.
    """
    pushes, expected = [], head
    for push in log:
        if push.after != expected:
            return None
        pushes.append(push)
        expected = push.before
        if not push.before.strip("0") and push.at <= opened_at:
            return tuple(pushes)
    return None


def _why_not_change(rule: AutoRule, evidence: Evidence) -> str | None:
    if evidence.stopped_by:
        return f"{evidence.stopped_by} stopped it"
    if not evidence.on_default_branch:
        return "its base is not the default branch"
    if not evidence.paths:
        return "it changes no file"
    if guarded := [path for path in evidence.paths if path.lower().split("/")[0] == ".github"]:
        return f"it changes {names(guarded)}, and no rule may change `.github/`"
    allowed = rule.only_paths or ("**",)
    if outside := [path for path in evidence.paths if not matches_list(path, allowed)]:
        return f"it changes {names(outside)}, which its `only_paths` leaves out"
    return None


def _why_not_pushes(
    rule: AutoRule, observation: PullObservation, evidence: Evidence, pushes: Sequence[Push]
) -> str | None:
    author = observation.pull.author
    for push in pushes:
        if push.by == observation.me:
            if push.after not in (*evidence.updates, *evidence.approved_repairs):
                return f"an agent's work added {commit(push.after)}, and it was no approved repair"
        elif push.by not in evidence.writers and not (rule.authors and push.by == author):
            who = "is not in `deliver.trusted_apps`" if push.by.endswith("[bot]") else "can't write"
            return f"{push.by}, who {who}, pushed {commit(push.after)}"
    # Whoever can read a repository can open a pull request for somebody else's branch in it.
    is_known = author.endswith("[bot]") or author in evidence.writers
    if rule.authors and not is_known and all(push.by != author for push in pushes):
        return f"{author}, who can't write, opened it for somebody else's branch"
    return None


def _was_moved_since(observation: PullObservation, at: Time) -> bool:
    """Say whether anybody but the author has changed the base since then.

    A merge would bring along commits of the old base, which the author has not proposed.
    """
    return any(
        event.kind in BASE_CHANGES
        and event.at >= at
        and (event.kind, event.by) != ("base_ref_changed", observation.pull.author)
        for event in observation.events
    )


def _approved_at(
    observation: PullObservation, evidence: Evidence, pushes: Sequence[Push]
) -> Time | None:
    """Return when the head was last approved by somebody who had no part in it.

    An approval lasts through autoloop's own updates from the base, or nothing could be delivered
    where branches must be up to date. GitHub can move a review's `commit_id` to the head of a later
    force push (max-sixty/tend#884), so the approval must also be later than the push.
    """
    # Anybody can force a branch back to the commit of an earlier update.
    ours = [push for push in pushes if push.by == observation.me and push.after in evidence.updates]
    updates = list(takewhile(lambda push: push in ours, pushes[:-1]))
    last = pushes[len(updates)]
    commits = {push.after for push in (*updates, last)}
    involved = {observation.pull.author, *(push.by for push in pushes)}
    times = (
        approval.at
        for approval in evidence.approvals
        if approval.by in evidence.writers
        and approval.by not in involved
        and not approval.by.endswith("[bot]")
        and approval.commit in commits
        and approval.at >= last.at
        and approval.at > observation.time_of(*BASE_CHANGES)
    )
    return max(times, default=None)


def _judge_updates(
    rule: AutoRule, observation: PullObservation, evidence: Evidence, pushes: Sequence[Push]
) -> Unmet | Undecided | None:
    """Judge the version steps that the commits, the title and the description name."""
    steps = evidence.committed | evidence.description.steps
    if not steps or "unreadable" in steps:
        return Unmet("its title and description don't name a readable version step for each update")
    if unlisted := sorted(steps.difference(rule.updates)):
        return Unmet(f"it has a {unlisted[0]} update, which its `updates` leaves out")
    return None if evidence.committed else _doubt_description(observation, evidence, pushes)


def _doubt_description(
    observation: PullObservation, evidence: Evidence, pushes: Sequence[Push]
) -> Unmet | Undecided | None:
    """Return why the title and the description may not tell the truth about the head.

    Any App that may write to pull requests can edit them. And Renovate pushes first, and brings
    the description up to date afterwards.
    """
    pull, description = observation.pull, evidence.description
    editors = {*description.editors, *(e.by for e in observation.events if e.kind == "renamed")}
    if strangers := sorted(editors - {pull.author, *evidence.writers}):
        return Unmet(f"{strangers[0]}, who can't write, has edited its title or description")
    # A rebase leaves the description as it is, so an edit can't be insisted on.
    pushed_at = max((push.at for push in pushes[:-1] if push.by == pull.author), default=0)
    until = pushed_at + _SECONDS_A_DESCRIPTION_MAY_LAG
    if max(pull.opened_at, description.edited_at) <= pushed_at and observation.at < until:
        return Undecided(f"Giving {pull.author} time to describe its new commit.", until)
    return None
