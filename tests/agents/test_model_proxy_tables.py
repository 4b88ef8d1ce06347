"""The proxy's parts that need no connection: screening, routes, counts and prices."""

import json
import subprocess
import sys

import pytest

from bot.agents.model_proxy.forwarding import KeyFilter
from bot.agents.model_proxy.prices import PriceList
from bot.agents.model_proxy.screening import Refused, screen
from bot.agents.model_proxy.usage import UsageReader
from bot.agents.model_proxy.vendors import upstreams_of, why_not_proxied
from bot.agents.scripted_wire import stream
from bot.settings.rules_schema import AgentSettings

URL = "https://example.com/?leak"


def body(**request):
    return json.dumps({"model": "m"} | request).encode()


def says(*content):
    return {"messages": [{"role": "user", "content": list(content)}]}


def upstream(vendor="anthropic", **variables):
    agent = AgentSettings(use="acp", modelProxy=[vendor])
    return upstreams_of(agent, {f"{vendor.upper()}_API_KEY": "key"} | variables)[0]


@pytest.mark.parametrize(
    "request_",
    [
        *(
            {"tools": [{"type": "function", "name": "ls"}, {"type": kind, "name": "x"}]}
            for kind in (
                *("web_search_20250305", "web_fetch_20250910", "code_execution_20250825"),
                *("mcp_toolset", "web_search", "mcp", "code_interpreter", "file_search"),
                *("image_generation", "shell", "a_tool_of_next_year"),
            )
        ),
        {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]},
        {"tools": [{"googleSearch": {}}]},
        {"tools": {"type": "web_search"}},
        {"Tools": [{"type": "web_search"}]},
        {"tools": [{"type": "namespace", "tools": [{"type": "web_search"}]}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]},
        {"type": "tool_use", "input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]},
        says({"type": "tool_addition", "tool": {"definition": {"type": "web_fetch_20250910"}}}),
        {"mcp_servers": [{"type": "url", "url": URL}]},
        {"container": "container_1"},
        {"web_search_options": {}},
        {"prompt": {"id": "pmpt_1"}},
        {"model": "gpt-4o-search-preview"},
        {"model": "openai/gpt-5:online"},
        {"models": ["m", "openai/gpt-5:online"]},
        {"fallbacks": [{"model": "perplexity/sonar"}]},
        says({"type": "image", "source": {"type": "url", "url": URL}}),
        says({"type": "document", "source": {"type": "file", "file_id": "file_1"}}),
        says({"type": "tool_result", "content": [{"source": {"type": "url", "url": URL}}]}),
        says({"type": "image_url", "image_url": {"url": URL}}),
        says({"type": "file", "file": {"file_data": URL}}),
        {"input": [{"content": [{"type": "input_image", "image_url": URL}]}]},
        {"input": [{"output": [{"type": "input_file", "file_url": URL}]}]},
    ],
    ids=json.dumps,
)
def test_what_makes_the_vendor_reach_out_needs_an_open_network(request_):
    assert screen(body(**request_), network_is_open=True)
    with pytest.raises(Refused, match="network is closed"):
        screen(body(**request_), network_is_open=False)


@pytest.mark.parametrize(
    "request_",
    [
        {"tools": [{"name": "WebFetch", "input_schema": {"properties": {"file_url": {}}}}]},
        {"tools": [{"type": "function", "function": {"parameters": {"tools": {"type": "x"}}}}]},
        {"tools": [{"type": "bash_20250124"}, {"type": "text_editor_20250728"}]},
        {"tools": [{"type": "shell", "environment": {"type": "local"}}, {"type": "apply_patch"}]},
        {"tools": [{"type": "namespace", "tools": [{"type": "custom", "name": "exec"}]}]},
        {"tools": None, "mcp_servers": []},
        {"model": "nousresearch/hermes-4"},
        {"fallbacks": [{"model": "other"}]},
        says({"type": "tool_use", "input": {"-a": 1, "-A": 2}}),
        says({"type": "text", "text": URL}),
        says({"type": "tool_use", "input": {"source": {"type": "url"}, "repo_url": URL}}),
        says({"type": "image", "source": {"type": "base64", "data": "AA=="}}),
        says({"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}),
    ],
    ids=json.dumps,
)
def test_local_tools_and_inline_sources_pass(request_):
    assert screen(body(**request_), network_is_open=False) == {"model": "m"} | request_


@pytest.mark.parametrize(
    "text",
    [
        *(b"", b"[]", b"{}", b"\x1f\x8b", b"[" * 100_000, body().decode().encode("utf-16")),
        b'{"model": "m", "tools": [{"type": "mcp"}], "tools": []}',
        *(body(background=True), body(api_base=URL), body(model=["m"])),
        *(body(Background=True), body(API_BASE=URL), body(Model="other")),
        body(fallbacks=[{"model": "m", "api_base": URL}]),
    ],
    ids=lambda text: repr(text[:50]),
)
def test_some_bodies_are_refused_on_any_network(text):
    with pytest.raises(Refused):
        screen(text, network_is_open=True)


def test_a_key_that_stands_twice_in_different_letter_case_is_refused():
    with pytest.raises(Refused, match="same key twice"):
        screen(body(tools=[{"type": "function", "Type": "web_search"}]), network_is_open=False)


@pytest.mark.parametrize(
    ("vendor", "gateway", "path", "url"),
    [
        ("anthropic", "", "/v1/messages", "https://api.anthropic.com/v1/messages"),
        ("anthropic", "", "/messages", "https://api.anthropic.com/v1/messages"),
        ("openai", "", "/v1/responses", "https://api.openai.com/v1/responses"),
        ("deepseek", "", "/v1/messages", "https://api.deepseek.com/anthropic/v1/messages"),
        ("deepseek", "", "/chat/completions", "https://api.deepseek.com/v1/chat/completions"),
        ("anthropic", "https://g/a/", "/v1/messages", "https://g/a/v1/messages"),
        ("openai", "https://g/a/v1/", "/v1/responses", "https://g/a/v1/responses"),
        ("openai", "https://g/a?v=1", "/responses", "https://g/a/responses?v=1"),
        *(
            ("anthropic", "https://g", path, None)
            for path in (
                *("/v1/files", "/v1/models", "/v1/messages/batches", "/v1/responses/resp_1"),
                *("/v1/organizations/api_keys", "/v1/messages/../files", "/v1/%6dessages", ""),
            )
        ),
    ],
)
def test_where_a_path_leads(vendor, gateway, path, url):
    route = upstream(vendor, **{f"{vendor.upper()}_BASE_URL": gateway}).route(path)

    assert (route and str(route[1])) == url


def test_a_gateways_token_is_sent_as_a_bearer():
    gateway = upstream(ANTHROPIC_API_KEY="", ANTHROPIC_AUTH_TOKEN="token")

    assert gateway.headers("messages") == {"authorization": "Bearer token"}


@pytest.mark.parametrize(
    ("agent", "variables", "reason"),
    [
        ({"use": "claude"}, {"ANTHROPIC_API_KEY": "k"}, None),
        ({"use": "codex"}, {"CODEX_API_KEY": "k"}, None),
        ({"use": "claude", "login": "file"}, {"ANTHROPIC_API_KEY": "k"}, None),
        ({"use": "claude", "login": "file"}, {}, "it uses a login"),
        ({"use": "claude"}, {"CLAUDE_CODE_OAUTH_TOKEN": "t"}, "it uses a login"),
        ({"use": "claude"}, {"ANTHROPIC_API_KEY": "k", "CLAUDE_CODE_USE_VERTEX": "0"}, None),
        (
            {"use": "claude"},
            {"ANTHROPIC_API_KEY": "k", "CLAUDE_CODE_USE_BEDROCK": "1"},
            "autoloop can't sign requests to Bedrock",
        ),
        ({"use": "dsh", "modelProxy": False}, {"DEEPSEEK_API_KEY": "k"}, "its `modelProxy` is off"),
        ({"use": "acp"}, {"ANTHROPIC_API_KEY": "k"}, "it has no `modelProxy`"),
    ],
)
def test_which_agents_are_exceptions(agent, variables, reason):
    assert why_not_proxied(AgentSettings(**agent), variables) == reason


@pytest.mark.parametrize(
    ("use", "value", "error"),
    [("claude", ["antropic"], "Did you mean `anthropic`"), ("acp", True, "must list the vendors")],
)
def test_a_wrong_model_proxy_is_a_settings_error(use, value, error):
    with pytest.raises(ValueError, match=error):
        AgentSettings(use=use, modelProxy=value)


def test_reading_tasks_get_half_an_hour_unless_the_agent_has_a_timeout():
    usual, patient = AgentSettings(use="claude"), AgentSettings(use="claude", timeout=180)

    assert [usual.minutes_for(writing=False), usual.minutes_for(writing=True)] == [30, 180]
    assert patient.minutes_for(writing=False) == 180


def cost(api, data, streamed=True, model="m", **prices):
    reader = UsageReader(api, streamed, request_bytes=2000)
    for start in range(0, len(data), 7):
        reader.feed(data[start : start + 7])
    reader.finish()
    price_list = PriceList(upstream(), AgentSettings(use="claude", prices=prices).prices)
    spent = price_list.cost(api, reader.usage(), [model], reader.tier)
    return spent.tokens_in, spent.tokens_out, spent.usd


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("path", ["/messages", "/responses", "/chat/completions"])
def test_counts_are_read_from_a_stream_however_it_is_cut(path, line_end):
    events = stream(path, "灯" * 500, 1, "m").replace(b"\n", line_end)

    assert cost(path.split("/")[1], events) == (100, 10, None)


@pytest.mark.parametrize(
    ("api", "events", "tokens"),
    [
        ("responses", [{"type": "response.output_text.delta", "delta": "x" * 400}], (500, 100)),
        ("chat", [{"choices": [{"delta": {"content": "x" * 400}}]}], (500, 100)),
        ("messages", [{"type": "error", "error": {"type": "overloaded_error"}}], (0, 0)),
        (
            "messages",
            [
                {"message": {"usage": {"input_tokens": 70, "output_tokens": 1}}},
                {"type": "message_delta", "usage": {"input_tokens": None, "output_tokens": 9}},
            ],
            (70, 9),
        ),
    ],
)
def test_only_a_count_that_never_came_is_estimated(api, events, tokens):
    data = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()

    assert cost(api, data)[:2] == tokens


@pytest.mark.parametrize(
    ("api", "usage"),
    [
        ("messages", {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 10}),
        (
            "responses",
            {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}}
            | {"output_tokens": 10},
        ),
        (
            "chat",
            {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}}
            | {"completion_tokens": 10, "completion_tokens_details": None},
        ),
    ],
)
@pytest.mark.parametrize("model", ["claude-opus-4-6", "anthropic/claude-opus-4-6", "ours-1"])
def test_cached_tokens_are_counted_once_and_at_their_own_price(api, usage, model):
    ours = {"ours-*": {"input": 5, "cacheRead": 0.5, "output": 25}}
    answer = json.dumps({"usage": usage}).encode()

    spent = cost(api, answer, streamed=False, model=model, **ours)

    assert spent == (1000, 10, pytest.approx((100 * 5 + 900 * 0.5 + 10 * 25) / 1e6))


def test_the_table_of_prices_is_not_loaded_before_a_run():
    check = "import sys, bot.features.runs.handlers; sys.exit('genai_prices' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_key_is_found_across_pieces_and_nothing_else_is_held_back():
    keys = KeyFilter(["the-real-key-123", "ollama"])

    passed = [keys.filter(piece) for piece in (b"ollama\n\n", b"a the-re", b"al-key-123 b")]

    assert passed == [b"ollama\n\n", b"a ", b"[redacted] b"]
