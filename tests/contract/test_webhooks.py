from collections import defaultdict

from bot.demo.github.app import App
from tests.contract.packages import description, webhook_examples
from tests.contract.schemas import compile_schema, complaints

# Numbers in these examples, but text in the description and in the `installation` examples.
OUTDATED = {f"installation_repositories/installation/{name}_at" for name in ("created", "updated")}


def fields(value, path=""):
    """Every field at every depth, with its type. A null says nothing about that."""
    if value is not None:
        yield path, type(value)
    if isinstance(value, dict):
        for name, each in value.items():
            yield from fields(each, f"{path}/{name}")
    elif isinstance(value, list):
        for each in value:
            yield from fields(each, f"{path}[]")


def test_the_tour_sends_every_event_that_the_app_hears(toured):
    sent = {delivery.event for delivery in toured.webhooks.deliveries}
    wanted = {"installation", "installation_repositories", *App().events}
    assert sent == wanted


def test_every_field_of_a_webhook_is_in_githubs_description(toured):
    problems = set()
    for delivery in toured.webhooks.deliveries:
        name = "-".join(filter(None, [delivery.event, delivery.payload.get("action")]))
        operation = description()["x-webhooks"][name.replace("_", "-")]["post"]
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        found = complaints(compile_schema(schema, partial=True), delivery.payload)
        problems |= {f"{name} {each}" for each in found}
    assert not problems, "\n".join(sorted(problems))


def test_a_field_has_the_type_that_it_has_in_githubs_examples(toured):
    known = defaultdict(set)
    for event, payload in webhook_examples():
        for path, kind in fields(payload, event):
            known[path].add(kind)
    compared = {
        (path, kind)
        for delivery in toured.webhooks.deliveries
        for path, kind in fields(delivery.payload, delivery.event)
        if path in known
    }
    assert len(compared) > 1000
    assert {path for path, kind in compared if kind not in known[path]} == OUTDATED


def test_a_webhook_has_every_object_that_all_of_githubs_examples_have(toured):
    shared = {}
    for event, payload in webhook_examples():
        objects = {name for name, value in payload.items() if isinstance(value, dict)}
        kind = event, payload.get("action")
        shared[kind] = shared.get(kind, objects) & objects
    missing = {
        (delivery.event, name)
        for delivery in toured.webhooks.deliveries
        for name in shared.get((delivery.event, delivery.payload.get("action")), ())
        if name not in delivery.payload
    }
    assert missing == set()
