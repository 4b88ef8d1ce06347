"""The hub's effects. Each asks the rules in force, which pure code can't."""

from functools import partial

from bot.hub import cron, drafts, errand, github_events, routing
from bot.runtime.service import Service
from kernel import schedules, sources
from kernel.events import Event
from kernel.rules import Duty, LookUpRule, RuleFound
from kernel.text import Shelf
from pipeline.drafts import OpenDraft
from pipeline.sightings import ReportDelivery, Sighting


def install(service: Service) -> None:
    async def find_routes(effect: sources.FindRoutes, shelf: Shelf) -> sources.Routed | None:
        raised, rules = effect.raised, service.rules.current()
        match raised.what:
            case Event() as event:
                return sources.Routed(routing.arrival(rules, raised.source, event, raised.stranger))
            case Sighting() as seen if service.github:
                return sources.Routed(await github_events.arrival(service, service.github, seen))
        return None

    async def look_up_rule(effect: LookUpRule, shelf: Shelf) -> RuleFound:
        rules = service.rules.current()
        rule = routing.find_rule(rules, effect.rule)
        return RuleFound(routing.job_of(rules, rule) if rule else None)

    async def read_clock(effect: schedules.ReadClock, shelf: Shelf) -> schedules.ClockRead:
        return cron.read_clock(service.rules.current(), service.clock(), shelf)

    service.performers.add(sources.FindRoutes, find_routes)
    service.performers.add(LookUpRule, look_up_rule)
    service.performers.add(schedules.ReadClock, read_clock)
    service.errands[Duty] = partial(errand.prepare, service)
    service.chores.append(cron.watch_schedules)
    service.performers.add(ReportDelivery, partial(github_events.report_delivery, service))
    if service.github:
        service.performers.add(OpenDraft, partial(drafts.open_draft, service))
        service.listeners.append(partial(github_events.listen, service))
