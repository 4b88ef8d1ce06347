"""Holds a simulator's request log against GitHub's description of its API.

A request must use a described route, parameters and body. An answer may leave fields out, but
each one that it has must be described: so a client can't come to rely on an invention.
"""

import os
import re
from dataclasses import dataclass, field
from functools import cache

from bot.demo.github import NO_ROUTE
from tests.contract.graphql_exchanges import graphql_departures
from tests.contract.packages import GRAPHQL_SCHEMA, OCTOKIT, description
from tests.contract.schemas import compile_schema, complaints, resolve

UNDESCRIBED = re.compile(r"(/organizations/[^/]+)?/settings/apps/new|/login/oauth/\w+")  # not REST
BY_ID = re.compile(r"^/repositories/\d+")  # where GitHub redirects a former name to
# What GitHub is known to answer although its description says otherwise. Clients have to cope.
ERRATA = [
    re.compile(r"answer .*/head/repo: null "),  # a deleted fork
    re.compile(r"answer .*/(labels/\d+/description|items/\d+/body): null "),  # as on other routes
    re.compile(r'answer 200 /\d+/state: "waiting" '),  # a deployment that awaits its approval
]


def check_exchanges(exchanges):
    """Fail, naming every departure from the description, and every route the simulator lacks.

    On a laptop without the description only the latter is checked, and the contract tests skip.
    """
    described = OCTOKIT.exists() or os.environ.get("CI")
    problems = set()
    for exchange in list(exchanges):
        found = [NO_ROUTE] if exchange.status == 404 and NO_ROUTE in str(exchange.response) else []
        if exchange.path == "/graphql":
            if GRAPHQL_SCHEMA.exists() or os.environ.get("CI"):
                found += graphql_departures(exchange)
        elif described and not exchange.git and not UNDESCRIBED.fullmatch(exchange.path):
            found += _departures(exchange)
        problems |= {f"{exchange.method} {exchange.path}: {problem}" for problem in found}
    if problems:
        raise AssertionError("\n".join(sorted(problems)))


def _departures(exchange):
    operation = find_operation(exchange.method, exchange.path)
    if not operation:
        return ["GitHub has no such route"]
    found = operation.judge_query(exchange.query) + operation.judge_body(exchange.body)
    if not exchange.faulted:
        found += operation.judge_answer(exchange.status, exchange.response)
    return [each for each in found if not any(erratum.match(each) for erratum in ERRATA)]


@dataclass(eq=False)
class Operation:
    template: str
    spec: dict = field(repr=False)
    validators: dict = field(default_factory=dict, repr=False)

    def parameters(self, place):
        every = map(resolve, self.spec.get("parameters", []))
        return {each["name"]: each for each in every if each["in"] == place}

    def matches(self, path):
        def segment(match):
            parameter = self.parameters("path")[match[1]]
            if resolve(parameter["schema"]).get("type") == "integer":
                return r"\d+"
            # The log's paths are decoded, and a label's name may hold a slash.
            return ".*" if parameter.get("x-multi-segment") or match[1] == "name" else "[^/]+"

        return re.fullmatch(re.sub(r"\{([^}]+)\}", segment, self.template), path)

    def judge_query(self, query):
        known = self.parameters("query")
        found = [
            f"the query lacks `{name}`"
            for name, parameter in known.items()
            if parameter.get("required") and name not in query
        ]
        for name, text in query.items():
            if name in known:
                schema = resolve(known[name]["schema"])
                found += self._judge(f"query `{name}`", schema, _typed(text, schema))
            else:
                found.append(f"GitHub knows no query parameter `{name}`")
        return found

    def judge_body(self, body):
        wanted = self.spec.get("requestBody", {})
        if body is None:
            return ["the request needs a body"] if wanted.get("required") else []
        if not wanted:
            return ["the request takes no body"] if body else []
        return self._judge("request", wanted["content"]["application/json"]["schema"], body)

    def judge_answer(self, status, body):
        if str(status) not in self.spec["responses"]:  # most routes leave the usual errors out
            return [f"GitHub never answers {status}"] if status < 300 else []
        content = resolve(self.spec["responses"][str(status)]).get("content", {})
        if body is None or "application/json" not in content:
            return []
        schema = content["application/json"]["schema"]
        return self._judge(f"answer {status}", schema, body, partial=True)

    def _judge(self, what, schema, value, partial=False):
        if what not in self.validators:
            self.validators[what] = compile_schema(schema, partial=partial)
        return [f"{what} {each}" for each in complaints(self.validators[what], value)]


def _typed(text, schema):
    if schema.get("type") == "integer" and text.isdecimal():
        return int(text)
    if schema.get("type") == "boolean":
        return {"true": True, "false": False}.get(text, text)
    return text


@cache
def _operations(method):
    """With the words that a path must hold. The most literal template comes first."""
    found = [
        (re.split(r"\{[^}]+\}", template), Operation(template, methods[method.lower()]))
        for template, methods in description()["paths"].items()
        if method.lower() in methods
    ]
    return sorted(found, key=lambda pair: -len("".join(pair[0])))


@cache
def find_operation(method, path):
    path = BY_ID.sub("/repos/owner/name", path)
    for words, operation in _operations(method):
        if all(word in path for word in words) and operation.matches(path):
            return operation
    return None
