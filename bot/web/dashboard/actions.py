"""Turns the dashboard's forms into inputs for the service."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial

from bot.context.context import Context
from bot.errors import Failure
from bot.features.delivery.views import find_delivery
from bot.github.sign_in import Person
from bot.reports.visible import sees_card
from bot.reports.why import find_item
from bot.store.access import OWNER, Access
from bot.store.queries import find_card, find_run
from bot.store.store import Store
from bot.web.bodies import Rejected
from bot.web.card_form import submit_card
from bot.web.dashboard.people import access_of, vet
from kernel import operator
from kernel.records import Input
from kernel.threads import RetryRun, StopRun
from kernel.turn import Message
from pipeline.delivery.state import Delivery
from pipeline.mission.requests import GoOn, SwitchMode, TakeBack, fix_settings
from pipeline.places import Steer, deliveries_stream, repo_id_of

ORIGIN = "the dashboard"
TOO_LATE = "That changed nothing: things have moved on since the page was shown."
NOTHING = "That names nothing here. Reload the page."


async def act(
    context: Context, form: Mapping[str, str], by: str, access: Access = OWNER
) -> str | None:
    """Do what the form asks. Return the reason if nothing changed, and None otherwise."""
    action = await asyncio.to_thread(find_action, context, form, by, access)
    return await action.perform() if action else NOTHING


async def act_as(context: Context, form: Mapping[str, str], person: Person) -> str | None:
    """Like `act`, but under the person's login and by the rules for a command in a comment."""
    action = await asyncio.to_thread(find_action, context, form, person.login, access_of(person))
    if action is None:
        return NOTHING
    settings = await vet(context, person, repo_id_of(action.subject))
    if settings.mode != "on":
        return f"autoloop is in the mode `{settings.mode}` here, so it takes no commands."
    match action.message:
        case Message(stream=stream, input=SwitchMode() | Steer(wish="retry") as input) if (
            stream.startswith("mission/")
        ):
            if isinstance(fix := fix_settings(settings), str):
                return fix
            if isinstance(input, Steer):
                return await _send(context, stream, GoOn(person.login, fix))
        case _:
            pass
    return await action.perform()


@dataclass(frozen=True)
class Action:
    subject: str
    perform: Callable[[], Awaitable[str | None]]
    """Return the reason if nothing changed, and None otherwise."""
    message: Message | None = None


def find_action(
    context: Context, form: Mapping[str, str], by: str, access: Access
) -> Action | None:
    """Return what the form asks for, unless that is nothing that `access` can see.

    Refuse the request if `access` may see it, but not change it.
    """
    action = _parse(context, form, by, access)
    if action is None or not access.read.has(action.subject):
        return None
    if not access.write.has(action.subject):
        raise Rejected(403, "That needs write access to the repository.")
    return action


def _parse(context: Context, form: Mapping[str, str], by: str, access: Access) -> Action | None:
    store = context.store

    def sending(subject: str, stream: str, input: Input) -> Action:
        return Action(subject, partial(_send, context, stream, input), Message(stream, input))

    match form:
        case {"card": number} if _is_number(number):
            if (stored := find_card(store, int(number))) and sees_card(access, stored):
                answer = partial(submit_card, context, stored, form, by=by, origin=ORIGIN)
                return Action(stored.card.topic.subject, answer)
        case {"run": number, "do": "stop" | "retry" as action} if _is_number(number):
            if run := find_run(store, int(number)):
                kind = StopRun if action == "stop" else RetryRun
                return sending(run.subject, run.stream, kind(run.number, by))
        case {"delivery": name, "do": "stop" | "retry" as action}:
            if delivery := _delivery(store, name, access):
                item = delivery.item
                steer = Steer(item.number, "stop" if action == "stop" else "retry", by)
                return sending(item.subject, deliveries_stream(item.repo.id), steer)
        case {"mission": stream} if stream.startswith("mission/") and stream.isprintable():
            if input := _mission_input(form, by):
                return sending(stream.removeprefix("mission/"), stream, input)
        case {"scope": scope, "do": "resume"}:
            return sending(operator.STREAM, operator.STREAM, operator.Resume(scope, by))
    return None


def _delivery(store: Store, name: str, access: Access) -> Delivery | None:
    try:
        return find_delivery(store, find_item(store, name, access))
    except Failure:
        return None


def _mission_input(form: Mapping[str, str], by: str) -> Input | None:
    match form:
        case {"do": "unattended" | "normal" as mode}:
            return SwitchMode(mode == "unattended", by)
        case {"do": "undo", "checkpoint": number} if _is_number(number):
            return TakeBack(by, int(number))
        case {"do": "stop" | "retry" as action}:
            return Steer(0, "stop" if action == "stop" else "retry", by)
    return None


async def _send(context: Context, stream: str, input: Input) -> str | None:
    [outcome] = await context.submit([Message(stream, input)], ORIGIN)
    return None if outcome.facts else TOO_LATE


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 19
