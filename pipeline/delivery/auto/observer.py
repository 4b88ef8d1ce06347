"""The reads that the rules are judged by. A pull request that no rule can hold for costs none."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Protocol

from kernel.records import Fact, Time
from pipeline.delivery.auto.conditions import Holds, judge_rule, why_not_pull
from pipeline.delivery.auto.evidence import Evidence
from pipeline.delivery.auto.records import RulesPassedOver
from pipeline.delivery.facts import StopAsked, StopNoted
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.repair_state import RepairAnnounced
from pipeline.settings import AutoRule, BadSettings


class EvidenceReader(Protocol):
    async def read_facts(self, tags: Sequence[str], last: int) -> list[Fact]: ...

    async def read_writers(
        self, people: Collection[str], apps: Collection[str]
    ) -> tuple[str, ...]: ...

    async def read_evidence(self, rules: Sequence[AutoRule]) -> Evidence:
        """Return what GitHub and git show of the head, as far as these rules ask about it."""

    async def read_rules_at(self, at: Time) -> tuple[AutoRule, ...]:
        """Return the rules that were in force at that time."""


def rules_of(observation: PullObservation) -> tuple[AutoRule, ...]:
    settings = observation.settings
    return () if isinstance(settings, BadSettings) else settings.deliver.auto


async def observe_candidate(
    reader: EvidenceReader, observation: PullObservation
) -> PullObservation:
    """Complete the observation of a pull request with no delivery, which a rule may start."""
    if observation.settings.mode != "on" or not (observation.pull.open and rules_of(observation)):
        return observation
    earlier = await reader.read_facts([RulesPassedOver.tag], last=1)
    reasons = (fact.reason for fact in earlier if isinstance(fact, RulesPassedOver))
    observation = await with_evidence(reader, replace(observation, passed_over=next(reasons, None)))
    if observation.evidence is None:
        return observation
    in_time = []
    for rule in rules_of(observation):
        if isinstance(verdict := judge_rule(rule, observation), Holds):
            then = await reader.read_rules_at(verdict.since)
            if any(rule.has_conditions_of(other) for other in then):
                in_time.append(rule.name)
    return replace(observation, evidence=replace(observation.evidence, in_time=tuple(in_time)))


async def with_evidence(
    reader: EvidenceReader, observation: PullObservation, name: str | None = None
) -> PullObservation:
    """Add the evidence for the rule of this name, or for all rules."""
    rules = [
        rule
        for rule in rules_of(observation)
        if name in (None, rule.name) and not why_not_pull(rule, observation)
    ]
    if isinstance(observation.settings, BadSettings) or not (rules and observation.pull.open):
        return observation
    evidence = await reader.read_evidence(rules)
    stops = await reader.read_facts([StopNoted.tag, StopAsked.tag], last=1)
    repairs = await reader.read_facts([RepairAnnounced.tag], last=1000)
    people = {
        observation.pull.author,
        *(push.by for push in evidence.pushes),
        *(approval.by for approval in evidence.approvals),
        *(event.by for event in observation.events if event.kind == "renamed"),
        *evidence.description.editors,
    }
    evidence = replace(
        evidence,
        stopped_by=next((s.by for s in stops if isinstance(s, StopNoted | StopAsked)), None),
        approved_repairs=tuple(
            fact.sha for fact in repairs if isinstance(fact, RepairAnnounced) and fact.approved_by
        ),
        writers=await reader.read_writers(people, observation.settings.deliver.trusted_apps),
    )
    return replace(observation, evidence=evidence)
