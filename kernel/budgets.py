"""Decides whether a queued run may start.

Budgets and slots are shared between streams, and a turn sees only one stream. So the store counts
what is in use, and sends the counts to the run's stream in an `Offer`. `admit` then starts the run,
holds it with a reason, or leaves it queued until a slot is free.
"""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from kernel import facts, machines, operator
from kernel.records import Input, Record, Time
from kernel.state import Hold, Job, Notice
from kernel.threads import RunAgent
from kernel.turn import Turn

HOUR = 3600
DAY = 24 * HOUR
ACTIVE_PER_AGENT = 4
STRANGERS_SHARE = 0.5
SWEEP_STOPS_AT = 0.8
"""The share of a day's budget that backlog work may use, so that some is left for new work."""
RULES_STOP_AT = 0.8
"""The share of a day's dollars after which no rule starts, so that some are left for reviews."""
LIFTED_BY_AN_OFFER = ("budget", "pause", "machine")
"""The kinds of hold that each offer judges anew, even before the hold's time is up."""


class Limits(Record, tag="limits"):
    runs_per_day: int = 500
    usd_per_day: float = 50
    runs_per_repo_per_hour: int = 60
    runs_per_author_per_hour: int = 5
    max_active: dict[str, int] = field(default_factory=dict)
    pins: dict[str, str] = field(default_factory=dict)
    """Maps each agent that may run on only one machine to that machine."""
    machines: tuple[str, ...] | None = None
    """The machines that are running, or None if the service has only one machine."""
    set_in: str = "the settings"
    """Where the operator sets these limits. The notice about a used-up budget names it."""

    def slots(self, agent: str) -> int:
        return self.max_active.get(agent, ACTIVE_PER_AGENT)


class Day(Record, tag="usage.day"):
    """What has been used since midnight, UTC."""

    runs: int = 0
    usd: float = 0


class Usage(Record, tag="usage"):
    """What is in use of the budgets and slots that apply to one job."""

    agent_active: int = 0
    group_active: int = 0
    everyone: Day = Day()
    strangers: Day = Day()
    repo_starts: tuple[Time, ...] = ()
    """When the repository's runs of the last hour began, oldest first.

    Sweeps are left out, and so are rules unless the job is a rule's.
    """
    author_starts: tuple[Time, ...] = ()
    rule_runs: int = 0
    """How many of everyone's runs were rules'. Only a job that is no rule's needs the number."""


class Offer(Input, tag="run.offer"):
    """Asks a stream to start a run if these limits and pauses allow it."""

    run: int
    limits: Limits
    usage: Usage
    pauses: dict[str, operator.Paused]


def has_slot(job: Job, limits: Limits, usage: Usage) -> bool:
    in_group = job.group is None or usage.group_active < job.group_limit
    return in_group and usage.agent_active < limits.slots(job.agent)


def usd_left(job: Job, usd_per_day: float, by_everyone: float, by_strangers: float) -> float:
    """Return what the day's budget leaves for a job, given what other runs have spent."""
    left = usd_per_day * (SWEEP_STOPS_AT if job.sweep else 1) - by_everyone
    return min(left, usd_per_day * STRANGERS_SHARE - by_strangers) if job.stranger else left


def admit(turn: Turn[Any], offer: Offer) -> None:
    """Start the offered run, or record why it must wait."""
    found = turn.desk.find_run(offer.run)
    if found is None:
        return
    thread, run = found
    if run.active or not _may_be_offered(run.hold, turn.now):
        return
    limits = offer.limits
    place = (
        paused(run.job, offer.pauses, turn.now)
        or _hold_for_budget(turn, run.job, offer)
        or machines.place(turn, thread, run, limits.pins.get(run.job.agent), limits.machines)
    )
    hold, machine = (place, None) if isinstance(place, Hold) else (None, place)
    if hold is None:
        machines.drop_question(turn, thread.name, "The run can go on.")
    if hold is None and has_slot(run.job, limits, offer.usage):
        turn.record(
            thread.topic,
            facts.RunStarted(
                thread=thread.name, run=run.number, attempt=run.attempt + 1, job=run.job
            ),
        )
        turn.hops = run.hops
        thread = turn.desk.threads[thread.name]
        turn.order(RunAgent(replace(thread, runs=thread.runs[:1]), machine))
    elif hold != run.hold:
        turn.record(thread.topic, facts.RunHeld(thread.name, run.number, hold))


def _may_be_offered(hold: Hold | None, now: Time) -> bool:
    if hold is None or hold.kind in LIFTED_BY_AN_OFFER:
        return True
    return hold.until is not None and hold.until <= now


def paused(job: Job, pauses: Mapping[str, operator.Paused], now: Time) -> Hold | None:
    scopes = operator.scopes(repo=job.repo, agent=job.agent, rule=job.rule)
    if pause := operator.pause_over(pauses, scopes, now):
        return Hold("pause", pause.sentence, pause.until)
    return None


def _hold_for_budget(turn: Turn[Any], job: Job, offer: Offer) -> Hold | None:
    """If a budget is used up, tell the operator and return a hold until it has room again."""
    used_up = _over_budget(job, offer.limits, offer.usage, turn.now)
    if used_up is None:
        return None
    budget, until = used_up
    text = (
        "Work waits, and goes on by itself. "
        f"To go on sooner, raise the budget in {offer.limits.set_in}."
    )
    operator.tell(turn, Notice(f"{budget} is used up", text, alarm=True), once_a_day=budget)
    return Hold("budget", f"{budget} is used up. Whoever runs autoloop sets that limit.", until)


def _over_budget(job: Job, limits: Limits, usage: Usage, now: Time) -> tuple[str, Time] | None:
    """Return the name of a budget that has no room for the job, and when it will have."""
    midnight = (now // DAY + 1) * DAY
    everyone = usage.everyone
    if not job.rule:
        # A rule that polls every minute would otherwise leave no run for reviews.
        everyone = replace(everyone, runs=everyone.runs - usage.rule_runs)
    shares = [("", everyone, 1.0)]
    if job.stranger:
        shares.append(("The strangers' half of ", usage.strangers, STRANGERS_SHARE))
    if job.sweep:
        shares.append(("A sweep's part of ", everyone, SWEEP_STOPS_AT))
    for prefix, day, share in shares:
        if day.runs + 1 > limits.runs_per_day * share:
            return f"{prefix}`budgets.runsPerDay` ({limits.runs_per_day})", midnight
        if day.usd >= limits.usd_per_day * share:
            return f"{prefix}`budgets.usdPerDay` ({limits.usd_per_day:g})", midnight
    if job.rule and everyone.usd >= limits.usd_per_day * RULES_STOP_AT:
        return f"The rules' part of `budgets.usdPerDay` ({limits.usd_per_day:g})", midnight
    if job.sweep:
        return None
    per_author, per_repo = limits.runs_per_author_per_hour, limits.runs_per_repo_per_hour
    hourly_budgets = (
        ("runsPerAuthorPerHour", per_author, job.stranger, usage.author_starts),
        ("runsPerRepoPerHour", per_repo, job.repo, usage.repo_starts),
    )
    for setting, limit, account, starts in hourly_budgets:
        if account and len(starts) >= limit:
            until = starts[-limit] + HOUR if limit else midnight
            return f"`budgets.{setting}` ({limit}) for {account}", until
    return None
