"""Reads the body of a model call, and refuses what the proxy must not forward.

A vendor's own tools search the web, fetch URLs, call MCP servers and run code. Each would be a way
out of a closed network. Vendors keep adding such tools, so only the types that are known to run in
the agent's program are allowed.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from bot.agents.json_size import refuse_too_many_values

Json = dict[str, Any]

_LONGEST_MODEL_NAME = 300
_LOCAL_TOOL = re.compile(
    r"function|custom|namespace|local_shell|apply_patch|computer|computer_use_preview"
    r"|(bash|text_editor|computer|memory)_\d{8}"
    # These two search only among the tools of the request.
    r"|tool_search|tool_search_tool_(regex|bm25)(_\d{8})?"
)
_INLINE_SOURCES = ("base64", "text", "content")
_REMOTE_OPTIONS = (
    *("mcp_servers", "container", "web_search_options"),
    "prompt",  # A prompt that is stored at OpenAI brings its own tools.
    *("plugins", "search_parameters", "enable_search", "data_sources"),  # These are gateways'.
)
_SEARCHING_MODEL = re.compile(r"\bsearch|deep-research|:online|\bsonar", re.IGNORECASE)
# With these, a gateway such as LiteLLM lets the caller choose the host or the account.
_STEERING_OPTIONS = ("api_base", "base_url", "api_key", "extra_headers", "extra_body")
_FREE_FORM = ("input_schema", "input_examples", "parameters", "schema", "arguments", "metadata")
"""The keys whose values are the program's own data, where the vendor looks for no tool or URL."""


class Refused(Exception):
    """The proxy answers a request itself, with this HTTP status and message."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def screen(body: bytes, network_is_open: bool) -> Json:
    """Return the parsed request. Raise `Refused` if it must not be forwarded."""
    try:
        refuse_too_many_values(body)
    except ValueError as error:
        raise Refused(413, f"The model call is too large: {error}.") from None
    try:
        request = json.loads(body.decode(), object_pairs_hook=_without_repeats)
        if not isinstance(request, dict):
            raise ValueError("it is no object")
        options = _folded(request)
        steering = next(_steering_options(options), None)
        remote = None if network_is_open else next(_remote_features(options), None)
    except (ValueError, RecursionError) as error:
        raise Refused(400, f"The body of a model call must be plain JSON: {error}.") from None
    model = request.get("model")
    if not isinstance(model, str) or not 0 < len(model) <= _LONGEST_MODEL_NAME:
        raise Refused(400, "A model call must name its `model`.")
    if options.get("background"):
        raise Refused(403, "A call in the `background` is refused, since it can't be counted.")
    if steering:
        raise Refused(403, f"`{steering}` is refused, since it could send the call elsewhere.")
    if remote:
        fix = 'The operator can allow that with `"network": "open"` in rules.json.'
        raise Refused(403, f"This run's network is closed, so {remote} is refused. {fix}")
    return request


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Build an object. If a key stood twice, the vendor might read the value that we did not."""
    found = dict(pairs)
    if len(found) != len(pairs):
        raise ValueError("an object has the same key twice")
    return found


def _folded(value: Json) -> Json:
    """Return the object with its keys in lower case. A gateway written in Go reads any case."""
    return _without_repeats([(key.casefold(), inner) for key, inner in value.items()])


def _steering_options(options: Json) -> Iterator[str]:
    """Yield each option that chooses a host or an account, also for a model to fall back on."""
    yield from (name for name in _STEERING_OPTIONS if name in options)
    for name, value in options.items():
        if name.endswith("fallbacks"):
            text = json.dumps(value).casefold()
            yield from (option for option in _STEERING_OPTIONS if f'"{option}":' in text)


def _remote_features(options: Json) -> Iterator[str]:
    """Yield a description of each thing in the request that makes the vendor reach out."""
    for name, value in options.items():
        names_models = name in ("model", "models") or name.endswith("fallbacks")
        if name in _REMOTE_OPTIONS and value not in (None, False, []):
            yield f"the option `{name}`"
        elif names_models and _SEARCHING_MODEL.search(str(value)):
            yield "a model that searches the web"
        else:
            yield from _in_field(name, value)


def _in_field(name: str, value: object) -> Iterator[str]:
    if name in _FREE_FORM or value is None:
        return
    # Tools are also declared in the middle of a conversation, in a list or as one `definition`.
    if name == "tools" or (name == "definition" and isinstance(value, dict)):
        for tool in value if isinstance(value, list) else [value]:
            if not _is_local(tool):
                kind = tool.get("type") if isinstance(tool, dict) else tool
                yield f"the vendor's tool {json.dumps(kind):.60}"
    elif name == "source" and isinstance(value, dict):
        if value.get("type") not in _INLINE_SOURCES:
            yield "a source that is not in the request itself"
    elif name.endswith("_url"):
        url = value.get("url") if isinstance(value, dict) else value
        if not str(url).startswith("data:"):
            yield "a source given by URL"
    elif name == "file_id" or (name == "file_data" and "://" in str(value)):
        yield "a source that is not in the request itself"
    yield from _inside(value)


def _inside(value: object) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _inside(item)
    elif isinstance(value, dict):
        for key, inner in _folded(value).items():
            is_call_input = key == "input" and value.get("type") == "tool_use"
            if not is_call_input:
                yield from _in_field(key, inner)


def _is_local(tool: object) -> bool:
    match tool:
        case {"type": "shell", "environment": {"type": "local"}}:
            return True
        case {"type": str(kind)}:
            return bool(_LOCAL_TOOL.fullmatch(kind))
        case {"name": str(), "input_schema": dict()}:  # In the Messages API, `type` is optional.
            return True
        case _:
            return False
