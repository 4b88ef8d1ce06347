"""What an owner's key may change: cards, runs and rules."""

import asyncio

from starlette.requests import Request

from bot.hub import intake, routing
from bot.reports.views import iso
from bot.runtime.service import Service
from bot.settings.rules import RuleSettings
from bot.store import queries
from bot.store.envelopes import Outcome
from bot.web.bearer import owner_key
from bot.web.bodies import Rejected
from bot.web.v1.requests import fields_of, number_in
from kernel import operator
from kernel.cards import AnswerCard, ResolveCard
from kernel.facts import AnswerRefused, CardAnswered
from kernel.fields import Fields, Invalid
from kernel.records import Input
from kernel.text import Shelf, Text
from kernel.threads import StopRun
from kernel.turn import Message


async def answer(service: Service, request: Request) -> object:
    by, fields, shelf = await _read(service, request, "choice", "text")
    stored = await _open_card(service, request)
    choice, text = fields.number("choice", most=99), _text(fields, "text", shelf)
    if choice is None and text is None:
        raise Invalid("give `choice`, which counts from 0, or `text`")
    number, options = stored.card.number, getattr(stored.card.content, "options", ())
    if options and choice is None and stored.card.purpose:
        raise fields.invalid("choice", f"is required for Q{number}")
    if options and choice is not None and choice >= len(options):
        raise fields.invalid("choice", f"must be a whole number from 0 to {len(options) - 1}")
    outcome = await _send(service, stored.stream, AnswerCard(number, by, choice, text), by, shelf)
    for fact in outcome.facts:
        if isinstance(fact, AnswerRefused):
            raise Rejected(409, fact.problem)
    return {"card": number}


async def resolve(service: Service, request: Request) -> object:
    by, fields, shelf = await _read(service, request, "reason")
    stored = await _open_card(service, request)
    wish = ResolveCard(stored.card.number, _text(fields, "reason", shelf) or "Seen.", by)
    if not (await _send(service, stored.stream, wish, by, shelf)).facts:
        await _open_card(service, request)
        raise Rejected(409, f"Something waits for the answer to Q{wish.card}. Answer it instead.")
    return {"card": wish.card}


async def cancel(service: Service, request: Request) -> object:
    by, _, shelf = await _read(service, request)
    number = number_in(request, "run", "R")
    if (run := await asyncio.to_thread(queries.find_run, service.store, number)) is None:
        raise Rejected(404, f"There is no run R{number}.")
    if not (await _send(service, run.stream, StopRun(number, by), by, shelf)).facts:
        raise Rejected(409, f"R{number} is over already.")
    return {"run": number}


async def pause(service: Service, request: Request) -> object:
    by, fields, shelf = await _read(service, request, "reason", "until")
    rule = _rule(service, request).name
    wish = intake.pause_wish(rule, by, fields, service.clock(), shelf)
    await _send(service, operator.STREAM, wish, by, shelf)
    return {"rule": rule, "paused": {"by": by, "until": iso(wish.until)}}


async def resume(service: Service, request: Request) -> object:
    by, _, shelf = await _read(service, request)
    rule: str = request.path_params["rule"]
    wish = operator.Resume(operator.rule_scope(rule), by)
    # A rule that was removed while paused can still be resumed.
    changed = bool((await _send(service, operator.STREAM, wish, by, shelf)).facts)
    return {"rule": rule if changed else _rule(service, request).name, "changed": changed}


async def run_now(service: Service, request: Request) -> object:
    by, fields, shelf = await _read(service, request, "subject", "reason")
    rule = _rule(service, request)
    message = intake.run_now_message(service.rules.current(), rule, by, fields, shelf)
    if paused := await asyncio.to_thread(intake.pause_of, service.store, rule.name):
        raise Rejected(409, f"{paused.sentence} Resume it first.")
    [outcome] = await service.submit([message], by, shelf)
    return {"event": outcome.event, "run": intake.run_of(outcome)}


async def _read(service: Service, request: Request, *known: str) -> tuple[str, Fields, Shelf]:
    key = await owner_key(service.store, request)
    fields = await fields_of(request)
    fields.only(known)
    return f"{key.name} (API)", fields, service.shelf()


async def _send(service: Service, stream: str, input: Input, by: str, shelf: Shelf) -> Outcome:
    return (await service.submit([Message(stream, input)], by, shelf))[0]


async def _open_card(service: Service, request: Request) -> queries.StoredCard:
    number = number_in(request, "card", "Q")
    if (stored := await asyncio.to_thread(queries.find_card, service.store, number)) is None:
        raise Rejected(404, f"There is no card Q{number}.")
    if isinstance(stored.closing, CardAnswered):
        raise Rejected(409, f"Q{number} was answered by {stored.closing.answer.by}.")
    if not stored.open:
        raise Rejected(409, f"Q{number} is no longer open.")
    return stored


def _rule(service: Service, request: Request) -> RuleSettings:
    if rule := routing.find_rule(service.rules.current(), request.path_params["rule"]):
        return rule
    raise Rejected(404, "rules.json has no rule of this name.")


def _text(fields: Fields, key: str, shelf: Shelf) -> Text | None:
    return shelf.put(text) if (text := fields.optional_text(key, intake.LONGEST_TEXT)) else None
