"""The judge: from an observation to a verdict for every step.

Delivery and shadow mode both judge by these functions, which record nothing and order nothing.
Each step's own rule is in the module of its name. The two matches on `step` are exhaustive, so a
step that is added to `verdicts.Step` fails the type check until it is judged here.
"""

from dataclasses import replace
from typing import assert_never

from kernel.records import Time
from pipeline.delivery.checks import judge_checks
from pipeline.delivery.conversations import judge_conversations
from pipeline.delivery.deploy import judge_deploy
from pipeline.delivery.deploy_observation import AfterMerge
from pipeline.delivery.facts import Bound, Ended, Merged, Proof
from pipeline.delivery.live import judge_live, only_docs, steady
from pipeline.delivery.merge import Go, going, judge_merge
from pipeline.delivery.observation import OpenPhase, PullObservation
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import (
    STEPS,
    STEPS_AFTER_MERGE,
    STEPS_BEFORE_MERGE,
    Ahead,
    Blocked,
    Done,
    Failed,
    Passed,
    Skipped,
    Steps,
    Verdict,
    code,
    commit,
)
from pipeline.settings import BadSettings, DeliverSettings


def judge_before_merge(
    observation: PullObservation,
    phase: OpenPhase,
    delivery: Delivery,
    bound: Bound,
    everyone: Deliveries,
    review: Verdict,
    now: Time,
) -> tuple[Steps, Go | None]:
    """Judge an open pull request. Return the verdicts, and what to ask of GitHub if it may go on.

    The caller passes the verdict of `judge_review`, since shadow mode reviews only on demand.
    """
    before, settings = phase.before, phase.settings
    steps, go = Steps(), None
    for step in STEPS:
        match step:
            case "review":
                verdict = review
            case "checks":
                verdict = judge_checks(observation, before, delivery, bound, settings)
            case "merge":
                green = steps.are_done(STEPS_BEFORE_MERGE)
                conversations = judge_conversations(
                    before.unresolved, delivery, review, bound.base, now
                )
                outcome = judge_merge(
                    observation, before, delivery, everyone, settings, green, conversations
                )
                if isinstance(outcome, Go):
                    go, verdict = outcome, going(outcome.action, bound.base)
                elif outcome.on == "red_base":
                    # A check's webhook is dropped unless a fact names its commit.
                    verdict = replace(outcome, watched=before.base_sha)
                else:
                    verdict = outcome
            case "deploy" | "live":
                verdict = Ahead()
            case _:
                assert_never(step)
        steps = steps.with_verdict(step, verdict)
    return steps, go


def judge_at_merge(
    observation: PullObservation, delivery: Delivery, sha: str, now: Time
) -> tuple[Merged, Steps]:
    """Return the fact of a merge, and the verdicts with which the delivery goes on from it.

    A step that was not done for the merged head is skipped, since it can't hold anything now.
    """
    pull, by = observation.pull, observation.pull.merged_by or "somebody"
    who = "Merged" if by == observation.me else f"{by} merged it"
    steps = Steps(merge=Passed(f"{who} into {code(pull.base)} as {commit(sha)}."))
    is_judged_head = delivery.bound is not None and delivery.bound.head == pull.head
    for step in STEPS_BEFORE_MERGE:
        verdict = delivery.steps.verdict_of(step)
        if not (is_judged_head and isinstance(verdict, Done)):
            verdict = Skipped(f"{by} merged it before this step was done.")
        steps = steps.with_verdict(step, verdict)
    merged = Merged(
        number=delivery.number,
        sha=sha,
        head=pull.head,
        base=pull.base,
        by=by,
        at=now,
        rule=delivery.request.rule,
    )
    return merged, steps


def judge_after_merge(
    after: AfterMerge, delivery: Delivery, settings: DeliverSettings, now: Time
) -> Steps:
    """Judge a merged pull request. The verdicts up to the merge stay as they are."""
    steps, skipped = delivery.steps, _nothing_to_prove(after, delivery, settings)
    for step in STEPS:
        match step:
            case "review" | "checks" | "merge":
                continue
            case "deploy":
                verdict = skipped or judge_deploy(after, delivery, settings, now)
            case "live":
                verdict = skipped or _judge_live(after, delivery, steps.deploy, settings, now)
            case _:
                assert_never(step)
        steps = steps.with_verdict(step, verdict)
    return steps


def judge_end(delivery: Delivery, steps: Steps, now: Time) -> Ended | None:
    """Return the fact that the delivery is delivered, if all steps after the merge are done."""
    if delivery.merged is None or not steps.are_done(STEPS_AFTER_MERGE):
        return None
    if isinstance(steps.merge, Failed):  # The merge went into the wrong branch.
        return None
    proof = proof_of(steps)
    reason = f"{commit(delivery.merged.sha)} is {proof}."
    return Ended(number=delivery.number, status="delivered", reason=reason, at=now, proof=proof)


def proof_of(steps: Steps) -> Proof:
    """Return the strongest claim that the passed steps support."""
    if isinstance(steps.live, Passed):
        return "live"
    return "deployed" if isinstance(steps.deploy, Passed) else "merged"


def bad_settings(settings: BadSettings) -> Blocked:
    return Blocked(f"The settings can't be used. {settings.problem}", on="settings_file")


def _nothing_to_prove(
    after: AfterMerge, delivery: Delivery, settings: DeliverSettings
) -> Skipped | None:
    if not after.on_default_branch:
        return Skipped("Deploy and live apply to the default branch only.")
    if settings.targets:  # Each target that it touches is judged with settings of its own.
        return Skipped("It changes no file that any of the deploys is made from.")
    running_commit_is_sure = settings.live is None or steady(delivery)
    if only_docs(after, settings) and running_commit_is_sure and not delivery.failure:
        return Skipped(
            "It differs from what is running only in files that need no deploy, "
            "as listed in `deliver.skip_deploy_paths`."
        )
    return None


def _judge_live(
    after: AfterMerge, delivery: Delivery, deploy: Verdict, settings: DeliverSettings, now: Time
) -> Verdict:
    if settings.live is None or after.sighting is None:
        return Skipped("autoloop is not set to check what is running here.")
    if not isinstance(deploy, Done):
        return Ahead()
    if not isinstance(delivery.steps.deploy, Done):
        # The deploy step has just ended, so the time-out of `live` begins now.
        delivery = replace(delivery, since=now)
    return judge_live(after.sighting, delivery, settings, settings.live, now)
