"""What follows from each error text that the vendors document or their users report."""

import time
from datetime import datetime

import pytest

from bot.agents import errors
from bot.agents.scripted_model import FailRequest, Say
from tests.agents.programs import real_agent
from tests.agents.turns import shell

SPENT = (
    "You have reached your specified API usage limits. "
    "You will regain access on 2099-04-01 at 00:00 UTC."
)
VERTEX = (
    "Quota exceeded for aiplatform.googleapis.com/{} with base model: anthropic-claude-opus-4. "
    "Please submit a quota increase request."
)
PER_MINUTE = VERTEX.format("online_prediction_input_tokens_per_minute_per_base_model")
NO_QUOTA = "You exceeded your current quota, please check your plan and billing details."
PER_DAY = "Rate limit reached for gpt-5 on requests per day (RPD): Limit 200, Used 200."
CODEX_LIMIT = "You've hit your usage limit. Upgrade to Pro or try again"


@pytest.fixture
def in_utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


def at(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


@pytest.mark.parametrize(
    ("status", "text", "kind"),
    [
        (400, f"API Error: 400 {SPENT}", "credentials"),
        (400, "This organization has been disabled.", "credentials"),
        (400, "Credit balance is too low", "credentials"),
        (None, "Your organization has disabled Claude subscription access", "credentials"),
        (429, "You've hit your session limit · resets 9:10am", "credentials"),
        (429, "Claude AI usage limit reached|1764200000", "credentials"),
        (429, NO_QUOTA, "credentials"),
        (None, f"{CODEX_LIMIT} later.", "credentials"),
        (None, "Quota exceeded. Check your plan and billing details.", "credentials"),
        (402, "Insufficient Balance", "credentials"),
        (403, "Request not allowed", "credentials"),
        (
            None,
            "unexpected status 403 Forbidden: " + "Ask your administrator. " * 500,
            "credentials",
        ),
        (None, "unexpected status 403 Forbidden: " + "<p>Blocked</p>" * 500, "failed"),
        (403, "The request was refused by a guardrail", "failed"),
        (404, "No endpoints found that support image input", "failed"),
        (
            None,
            "unexpected status 404 Not Found, url: http://gateway.invalid/v1/responses",
            "setup",
        ),
        (429, VERTEX.format("generate_content_requests_per_day"), "credentials"),
        (429, "Monthly quota exceeded for this key", "credentials"),
        (404, "model: claude-nonexistent-9", "setup"),
        (None, "There's an issue with the selected model (x). It may not exist", "setup"),
        (400, "The provided model identifier is invalid.", "setup"),
        (None, "The model `gpt-9` does not exist or you do not have access to it.", "setup"),
        (400, "Model Not Exist", "setup"),
        (429, PER_MINUTE, "failed"),
        (None, PER_MINUTE, "failed"),
        (429, VERTEX.format("online_prediction_requests_per_base_model"), "failed"),
        (429, f"{NO_QUOTA} Please retry in 31.5s.", "failed"),
        (429, "Server is temporarily limiting requests (not your usage limit)", "failed"),
        (None, "exceeded retry limit, last status: 429 Too Many Requests", "failed"),
        (429, "You have hit your rate limit", "failed"),
        (503, "The authentication error service is unavailable", "failed"),
        (403, "Your input was flagged by moderation", "failed"),
        (None, "write error: Disk quota exceeded", "failed"),
        (None, "curl: the page answered with status 404", "failed"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_error_pauses_the_agent_only_if_every_run_would_meet_it(status, text, kind):
    assert errors.diagnose("It failed", text, status).kind == kind


@pytest.mark.parametrize(
    ("text", "until"),
    [
        (SPENT, "2099-04-01T00:00"),
        ("Claude AI usage limit reached|1798243200", "2026-12-26T00:00"),
        ("You've hit your session limit · resets 9:10am", "2026-12-26T09:10"),
        ("You've hit your session limit · resets 12pm", "2026-12-25T12:00"),
        ("You've hit your weekly limit · resets 3pm (America/Chicago)", "2026-12-25T21:00"),
        ("You've hit your weekly limit · resets Dec 28, 12pm (Europe/Paris)", "2026-12-28T11:00"),
        ("You've hit your weekly limit · resets Jan 1 at 3pm (UTC)", "2027-01-01T15:00"),
        ("You've hit your weekly limit · resets Mon 12:00am", "2026-12-28T00:00"),
        (f"{CODEX_LIMIT} at Dec 28th, 2026 10:03 PM.", "2026-12-28T22:03"),
        (f"{CODEX_LIMIT} at 3:05 PM.", "2026-12-25T15:05"),
        (f"{CODEX_LIMIT} in 2 days 3 hours 5 minutes.", "2026-12-27T15:06"),
        (f"{CODEX_LIMIT} later.", None),
        (f"{PER_DAY} Please try again in 1h7m12s.", "2026-12-25T13:08:12"),
        ("Quota exceeded for RequestsPerDayPerProject. Please retry in 31s.", "2026-12-26T12:01"),
        ("Monthly quota exceeded for this key", None),
        ("You've hit your weekly limit · resets Feb 31, 3pm", None),
        ("You've hit your weekly limit · resets 3pm (Nowhere/Land)", None),
    ],
)
def test_a_limit_lasts_until_the_time_that_it_gives(in_utc, text, until):
    trouble = errors.diagnose("It failed", text, now=at("2026-12-25T12:01"))

    assert (trouble.kind, trouble.until) == ("credentials", until and at(until))


@pytest.mark.parametrize(
    "text",
    [
        "Prompt is too long",
        "Error during compaction: Conversation too long",
        "Codex ran out of room in the model's context window. Start a new thread.",
        "This model's maximum context length is 131072 tokens.",
        "Input is too long for requested model.",
    ],
)
def test_only_a_resumed_session_that_overflows_is_given_up(text):
    kinds = [errors.diagnose("It failed", text, 400, resumed=each).kind for each in (True, False)]

    assert kinds == ["session_gone", "failed"]


@pytest.mark.parametrize(
    ("status", "text", "temporary"),
    [
        (529, "Overloaded", True),
        (429, PER_MINUTE, True),
        (400, SPENT, True),
        (None, "stream disconnected before completion", True),
        (None, "Selected model is at capacity. Please try a different model.", True),
        (400, "Image was too large", False),
        (None, "out of memory", False),
    ],
)
def test_an_error_is_temporary_if_the_session_is_not_its_cause(status, text, temporary):
    assert errors.diagnose("It failed", text, status).temporary == temporary


def test_a_404_in_a_resumed_session_starts_a_new_one_unless_the_model_is_unknown():
    texts = ("Not found", "There's an issue with the selected model (x).")
    kinds = [errors.diagnose("It failed", text, 404, resumed=True).kind for text in texts]

    assert kinds == ["session_gone", "setup"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Error code: 403 - the tracker refused", "failed"),
        ("Error code: 404 - no such ticket", "failed"),
        ("LookupError: unknown model shop.Order", "failed"),
        ("The customer's account is suspended", "failed"),
        ("The customer's daily limit is exceeded", "failed"),
        ("FAILED: expected 'usage limit reached'\n1 failed", "failed"),
        ("Starting\nYou've hit your usage limit.", "credentials"),
    ],
)
async def test_what_a_program_logs_about_its_own_work_pauses_nobody(host, text, kind):
    reply = await host.turn(shell('echo "$1" >&2; exit 1', text))

    assert reply.trouble.kind == kind


async def test_claude_code_keeps_its_session_through_errors_until_it_overflows(host, model):
    agent = real_agent("claude", model)
    model.script(FailRequest(429, PER_MINUTE))
    throttled = await host.turn(agent, prompt="The first prompt.")
    assert (throttled.trouble.kind, throttled.trouble.temporary) == ("failed", True)

    model.script(FailRequest(400, SPENT))
    spent = await host.turn(agent, session=throttled.session)
    assert (spent.trouble.kind, spent.trouble.until) == ("credentials", at("2099-04-01T00:00"))

    model.script(Say("Done."))
    done = await host.turn(agent, session=throttled.session)
    assert done.message == "Done."
    assert "The first prompt." in str(model.requests[-1])

    model.script(FailRequest(400, "prompt is too long: 250000 tokens > 200000 maximum"))
    full = await host.turn(agent, session=throttled.session)
    assert full.trouble.kind == "session_gone", full.trouble
