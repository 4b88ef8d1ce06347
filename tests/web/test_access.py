"""Walks every route with each kind of credential."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import func, select

from bot.app.http import create_app
from bot.store.indexes import ATTEMPTS
from bot.store.tables import FACTS
from tests.web.company import PLACES, Browser, Company
from tests.web.dashboard.browser import invitation

OWNER = {"owner's key"}
VIEWERS = OWNER | {"viewer's key"}
SENDERS = OWNER | {"source's key"}
SIGNED_IN = {"reader", "writer", "viewer", "operator"}
EVERYBODY = VIEWERS | SENDERS | SIGNED_IN | {"metrics key", "unknown key", "nobody"}

ADMITTED = {
    "GET /healthz": EVERYBODY,
    "GET /static": EVERYBODY,
    "GET /openapi.json": EVERYBODY,
    "GET /v1/openapi.json": EVERYBODY,
    "GET /metrics": OWNER | {"metrics key"},
    "POST /v1/events": SENDERS,
    "GET /v1/events/{event}": SENDERS,
    "POST /v1/tell": SENDERS,
    "GET /v1/cards": VIEWERS,
    "GET /v1/state": VIEWERS,
    "GET /v1/deliveries": VIEWERS,
    "GET /v1/deliveries/{owner}/{repo}/{number}": VIEWERS,
    "GET /v1/line": VIEWERS,
    "GET /v1/live": VIEWERS,
    "GET /v1/report": VIEWERS,
    "GET /v1/stream": OWNER,
    "POST /v1/cards/{card}/answer": OWNER,
    "POST /v1/cards/{card}/resolve": OWNER,
    "POST /v1/runs/{run}/cancel": OWNER,
    "POST /v1/rules/{rule:path}/pause": OWNER,
    "POST /v1/rules/{rule:path}/resume": OWNER,
    "POST /v1/rules/{rule:path}/run": OWNER,
    "GET /inbox": EVERYBODY,
    "GET /github-signin": EVERYBODY,
    "GET /signin": SIGNED_IN,
    **{
        f"{method} /{page}": SIGNED_IN
        for page in ("", "deliveries", "missions", "runs", "run", "why", "trends")
        for method in ("GET", "POST")
    },
    # These want a proof of their own in the request, and no key or cookie stands in for it.
    "POST /webhooks/github": set(),
    "POST /v1/in/{source:path}": set(),
    "POST /chat/{use}": set(),
    "GET /c/{ticket}": set(),
    "POST /c/{ticket}": set(),
    "POST /signin": set(),
    "GET /github-callback": set(),
    "POST /signout": EVERYBODY,
}
"""Who gets past each route's check. HEAD goes with GET. Signing out comes last."""

# These answer 404 to a ticket or a name that they don't know.
NOT_FOUND_IS_REFUSAL = ("/c/", "/chat/", "/v1/in/")

PRIVATE = ("output", "criterion", "draft", "diff")
"""What only a writer sees of a repository, as `Company` marks it."""
HIDDEN_FROM = {
    "reader": ["billing", "vault", "nightwatch", *(f"garden-{what}" for what in PRIVATE)],
    "writer": ["garden", "vault", "nightwatch"],
    "viewer": ["nightwatch", *(f"-{what}" for what in PRIVATE)],
}
HIDDEN_FROM["viewer's key"] = HIDDEN_FROM["viewer"]
HIDDEN_FROM["metrics key"] = list(PLACES)
HIDDEN_FROM["source's key"] = list(PLACES)
HIDDEN_FROM["nobody"] = HIDDEN_FROM["unknown key"] = [*PLACES, "nightwatch"]


@pytest.fixture
def company(github, autoloop, tmp_path):
    return Company(github, autoloop, tmp_path)


@pytest.fixture
def callers(autoloop, company):
    def key(name, *options):
        return autoloop.cli("key", "create", name, *options).out.strip()

    viewer = key("screen", "--role", "viewer")
    keys = {
        "owner's key": company.hub.owner_key,
        "viewer's key": viewer,
        "metrics key": key("prometheus", "--role", "metrics"),
        "source's key": company.hub.key,
        "unknown key": "alk_unknown",
    }
    callers = {name: Browser(autoloop) for name in sorted(EVERYBODY)}
    for name, secret in keys.items():
        callers[name].http.headers["Authorization"] = f"Bearer {secret}"
    callers["reader"].with_github("reader")
    callers["writer"].with_github("writer")
    callers["viewer"].with_key(viewer)
    callers["operator"].http.get(invitation(autoloop))
    for name in ("metrics key", "source's key"):
        assert Browser(autoloop).http.post("/signin", data={"key": keys[name]}).status_code == 401
    return callers


def routes_of(autoloop):
    """Return each method and path that the service has. The webhook's goes past FastAPI."""
    found = {"POST /webhooks/github"}
    for route in iter_route_contexts(create_app(autoloop.service).routes):
        found |= {f"{method} {route.path}" for method in getattr(route, "methods", None) or ["GET"]}
    return found


def test_each_route_admits_only_its_own_callers(autoloop, callers):
    routes = routes_of(autoloop)
    assert {line.replace("HEAD", "GET") for line in routes} == set(ADMITTED)
    proofs = {name: callers[name].proof for name in SIGNED_IN}

    for line in [*sorted(routes - set(ADMITTED)), *ADMITTED]:
        method, path = re.sub(r"\{.*?\}", "999", line).split()
        refusals = (401, 403, 404) if path.startswith(NOT_FOUND_IS_REFUSAL) else (401, 403)
        admitted = set()
        for name, caller in callers.items():
            form = {"proof": proofs[name]} if method == "POST" and name in proofs else None
            # The stream has no end, unless it is refused for this position.
            query = {"after": "no"} if path == "/v1/stream" else None
            status = caller.http.request(method, path, data=form, params=query).status_code
            assert status < 500, (line, name)
            admitted |= set() if status in refusals else {name}
        assert admitted == ADMITTED[line.replace("HEAD", "GET")], line

    assert {caller.http.get("/").status_code for caller in callers.values()} == {401}


def addresses(company):
    """Yield each address that can be read, for everything that the company has."""
    items = [(f"acme/{place}", number) for place in PLACES for number in (1, 2)]
    for line in ADMITTED:
        method, path = line.split()
        if method == "GET" and "{" not in path and path != "/v1/stream":
            yield path
    for repository, number in items:
        yield f"/why?subject={repository}%23{number}"
        yield f"/v1/deliveries/{repository}/{number}"
    for number in range(1, 8):
        yield from (f"/run?id=R{number}", f"/why?subject=R{number}", f"/why?subject=Q{number}")
    for event in (1, 9, 15, company.event):
        yield from (f"/why?subject=E{event}", f"/v1/events/{event}")


@pytest.mark.databases
def test_no_answer_shows_more_than_its_caller_may_see(autoloop, company, callers):
    for place in ("acme/garden", "acme/billing", "acme/vault"):
        autoloop.cli("pause", place)
    autoloop.cli("pause", "--reason", "nightwatch-pause")

    def read(name):
        for address in addresses(company):
            text = callers[name].http.get(address).text
            # A page may repeat the name that it was asked for.
            asked = re.search(r"acme/\w+", address)
            yield address, re.sub(asked[0].replace("/", "(/|%2F)"), "", text) if asked else text

    for name, hidden in HIDDEN_FROM.items():
        for address, text in read(name):
            assert [word for word in hidden if word in text] == [], (name, address)

    everything = [f"{place}-{what}" for place in PLACES for what in ("title", "check", *PRIVATE)]
    shown = {
        "reader": ["garden-title", "garden-check", "garden-issue", "repository acme/garden"],
        "writer": [word for word in everything if "billing" in word],
        "viewer": [f"{place}-title" for place in PLACES],
        "viewer's key": [f"{place}-check" for place in PLACES],
        "operator": [*everything, "nightwatch-output", "nightwatch-question", "nightwatch-pause"],
    }
    for name, words in shown.items():
        seen = "".join(text for _, text in read(name))
        assert [word for word in words if word not in seen] == [], name


@pytest.mark.databases
def test_counts_charts_and_costs_cover_only_a_visitors_part(autoloop, callers):
    def set_costs(usd):
        with autoloop.context.store.database.write() as connection:
            connection.execute(ATTEMPTS.update().values(usd=usd))

    def figures(name):
        pages = callers[name].http.get("/").text + callers[name].http.get("/trends").text
        tiles = dict(
            re.findall(r"<dt>(Waiting for a person|Runs|Spent.*?)</dt><dd><b>(.*?)<", pages)
        )
        return [*tiles.values()], re.findall(r"<title>\w+ \w+: (.*?)</title></rect>", pages)

    set_costs(1.5)  # A scripted agent reports none.
    try:
        assert figures("operator") == (["7", "$10.50", "7", "$10.50"], ["$10.50", "7"])
        assert figures("writer") == (["2", "$3", "2", "$3"], ["$3", "2"])
        assert figures("reader") == (["2", "2"], ["2"])
        assert figures("viewer") == (["6", "6"], ["6"])
        assert "$" not in callers["reader"].http.get("/run?id=R1").text
        assert callers["viewer's key"].http.get("/v1/state").json()["spending"] == []
    finally:
        set_costs(None)


def test_what_a_rule_spends_in_a_repository_shows_only_to_the_operator(autoloop, company, callers):
    def spent(name):
        page = callers[name].http.get("/trends?place=acme/billing").text
        return re.search(r"<td>acme/billing</td>.*?(\$[0-9.]+)</td>", page, re.DOTALL)[1]

    with autoloop.context.store.database.write() as connection:
        connection.execute(ATTEMPTS.update().values(usd=1))
        connection.execute(ATTEMPTS.update().where(ATTEMPTS.c.run == 7).values(repo="acme/billing"))
    try:
        assert (spent("writer"), spent("operator")) == ("$2", "$3")
    finally:
        with autoloop.context.store.database.write() as connection:
            connection.execute(ATTEMPTS.update().values(usd=None))
            connection.execute(ATTEMPTS.update().where(ATTEMPTS.c.run == 7).values(repo=None))


def test_no_form_changes_what_its_sender_may_not(autoloop, company, callers):
    autoloop.cli("pause", "acme/billing")

    def forms(place):
        position, stream = PLACES.index(place) + 1, f"mission/{company.repos[place].id}#2"
        yield {"card": position, "choice": 0}
        for action in ("stop", "retry"):
            yield {"run": 2 * position, "do": action}
            yield {"delivery": f"acme/{place}#1", "do": action}
        for action in ("stop", "retry", "unattended", "undo"):
            yield {"mission": stream, "do": action, "checkpoint": 0}

    def facts():
        with autoloop.context.store.database.read() as connection:
            return connection.scalar(select(func.count()).select_from(FACTS))

    operators = [{"card": 4, "choice": 0}, {"run": 7, "do": "retry"}]
    operators += [{"scope": "repository acme/billing", "do": "resume"}]
    autoloop.settle()
    before = facts()
    # What somebody can't see is refused just as what doesn't exist, with 409.
    for name, status, tried in [
        ("reader", 403, forms("garden")),
        ("reader", 409, [*forms("billing"), *operators]),
        ("writer", 409, [*forms("garden"), *forms("vault"), *operators]),
        ("writer", 409, [{"mission": f"mission/{'1' * 5000}#2", "do": "stop"}]),
        ("viewer", 403, forms("billing")),
        ("viewer", 409, operators),
    ]:
        for form in tried:
            assert callers[name].post(**form).status_code == status, (name, form)
    assert facts() == before
