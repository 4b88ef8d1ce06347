"""Follows one delivery until it is merged or live, in this home's store or over HTTP."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import httpx

from bot.errors import Failure
from bot.reports.why import explain, parse_item
from bot.store.database import Unavailable
from bot.store.store import Store
from bot.terminal import print_error

Goal = Literal["merged", "live"]
View = Mapping[str, Any]
"""A delivery as `why --json` prints it. It is empty while there is no delivery."""

SECONDS_BETWEEN_READS = 1
SECONDS_TO_CATCH_UP = 5
"""A script may begin to wait before the service has heard of its label or its push."""


@dataclass(frozen=True, kw_only=True)
class Ending:
    reached: bool
    message: str


def ending_of(view: View, goal: Goal) -> Ending | None:
    """Return how the wait ends for a delivery in this state, or None if it goes on."""
    if not view:
        return None
    subject, headline = view["subject"], view["headline"]
    if goal == "merged" and view["merge_sha"]:
        return Ending(reached=True, message=f"{subject} is merged as {view['merge_sha']}.")
    if view["status"] == "waiting":
        return None
    if view["status"] != "delivered":
        return Ending(reached=False, message=f"{subject}: {headline}")
    if how := view.get("taken_back"):
        message = f"{subject} was delivered, but has been {how.replace('_', ' ')} since."
        return Ending(reached=False, message=message)
    if view["proof"] != "live":
        message = (
            f"{subject} is {view['proof']}, but nothing proves that it is live. "
            "If that is enough here, wait with `--until merged`."
        )
        return Ending(reached=False, message=message)
    return Ending(reached=True, message=f"{subject} is live as {view['merge_sha']}.")


def follow(read: Callable[[], View], goal: Goal, timeout: float) -> tuple[Ending, View]:
    """Read the delivery until the wait ends, and print each change on standard error."""
    began, view, shown = time.monotonic(), read(), ""
    while True:
        waited = time.monotonic() - began
        ending = ending_of(view, goal)
        if ending and (view["merge_sha"] or waited >= min(SECONDS_TO_CATCH_UP, timeout)):
            return ending, view
        headline = view.get("headline", "No delivery has been requested yet.")
        if waited >= timeout:
            return Ending(reached=False, message=f"The time is up. {headline}"), view
        if headline != shown and not ending:
            print_error(shown := headline)
        time.sleep(min(SECONDS_BETWEEN_READS, timeout - waited))
        try:
            view = read()
        except Unavailable as outage:  # The service may be restarted during a long wait.
            view = {"subject": "", "status": "waiting", "merge_sha": None, "headline": str(outage)}


def read_from_store(store: Store, subject: str) -> View:
    parse_item(subject)
    try:
        view = explain(store, subject).view()
    except Unavailable:
        raise
    except Failure:  # Nothing is recorded about it yet.
        return {}
    return view if "steps" in view else {}


def read_over_http(http: httpx.Client, subject: str) -> View:
    repository, number = parse_item(subject)
    place = f"{http.base_url.scheme}://{http.base_url.netloc.decode()}"
    try:
        response = http.get(f"v1/deliveries/{repository}/{number}")
    except httpx.HTTPError as error:
        raise Unavailable(f"{place} can't be reached ({type(error).__name__}).") from None
    if response.is_server_error:
        raise Unavailable(f"{place} answered {response.status_code}.")
    try:
        body = response.json()
    except ValueError:
        body = None
    match response.status_code, body:
        case 200, {"steps": _}:
            return dict(body)
        case 404, {"error": _}:
            return {}
        case 401 | 403, {"error": problem}:
            raise Failure(f"{place} refused AUTOLOOP_KEY. {problem}")
        case status, _:
            raise Failure(f"{place} answered {status}, and not as autoloop does. Check `--url`.")
