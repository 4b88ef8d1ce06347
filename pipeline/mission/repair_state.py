"""How each fact changes a mission's repair. `repairing` decides those facts."""

from dataclasses import replace

from kernel.facts import CardAnswered
from kernel.records import Fact
from kernel.state import Card
from pipeline.mission import facts, steps
from pipeline.mission.state import Mission, Repair


def after_fact(mission: Mission, fact: Fact) -> Mission:
    """Return the mission after a fact, as far as its repair is concerned."""
    if isinstance(fact, facts.RepairBegun):
        begun = Repair(request=fact.request, alone=fact.alone, cost_before=mission.cost)
        mission = replace(mission, repaired=fact.request.head)
        return replace(mission, repair=begun, phase="preparing", round_owed=True, conclusion="")
    repair = mission.repair
    if repair is None:
        return replace(mission, repaired="") if isinstance(fact, facts.MissionRetried) else mission
    match fact:
        case facts.RepairClosed():
            return _after_close(mission, repair, fact)
        case facts.WorkRequested(request=request) if request.is_persons_own:
            repair = replace(repair, alone=False, has_request=True)
        case steps.Published():
            repair = replace(repair, outcome="pushed")
        case CardAnswered(card=Card(purpose=facts.MayPublish()), answer=answer):
            repair = replace(repair, approved_by=answer.by)
        case _ if repair.outcome:
            pass  # Only a push that was under way changes an outcome.
        case facts.RepairCutShort(outcome=outcome, reason=reason):
            return replace(mission, repair=replace(repair, outcome=outcome), halt=reason)
        case facts.MissionStopped():
            repair = replace(repair, outcome="declined")
        case steps.Overtaken():
            repair = replace(repair, outcome="overtaken")
        case steps.Prepared(base=base) if base != repair.request.head:
            repair = replace(repair, outcome="overtaken")
        case _:
            pass  # The other facts mean to a repair what they mean to any round.
    return replace(mission, repair=repair)


def _after_close(mission: Mission, repair: Repair, closed: facts.RepairClosed) -> Mission:
    if closed.outcome == "pushed":
        return replace(mission, repair=None, halt=None)
    gave_up = closed.outcome in ("failed", "declined")
    return replace(
        mission,
        repair=None,
        # A person is needed only if the repair gave up.
        halt=closed.reason if gave_up else None,
        head=mission.base,
        checkpoints=tuple(each for each in mission.checkpoints if each.published),
        merge=None,
        actions={},
        consents={},
        prepared=False,
        dirty=False,
        round_open=False,
        # What a person asked for was dropped with the repair, so it is done anew.
        round_owed=repair.has_request and not gave_up,
        replies=(),
        worked_alone=False,
    )
