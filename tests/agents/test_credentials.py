"""Which variables reach an agent, and which reach set-up and checks."""

from base64 import b64encode

import pytest

from bot.agents.credentials import agent_secrets, given_variables, variables_without_secrets
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import AgentSettings

URL = "postgresql://u:dummy%2Fpassword@db.invalid/autoloop"
KEY = f"-----BEGIN PRIVATE KEY-----\n{'Ab1' * 20}\n-----END PRIVATE KEY-----"


def agent_with(name, value):
    return AgentSettings.model_validate({"use": "claude", "env": {name: value}})


@pytest.mark.parametrize(
    ("url", "value", "given"),
    [
        (URL, URL + "?sslmode=require", False),
        (URL, URL.replace("postgresql", "postgres").replace("autoloop", "other"), False),
        (URL, "host=db.invalid password=dummy/password", False),
        (URL, "--secret=dummy-webhook-secret", False),
        (URL, KEY.replace("\n", "\\n"), False),
        (URL, b64encode(KEY.encode()).decode(), False),
        (URL, "postgresql://tests:another-password@db.invalid/tests", True),
        ("postgresql://db.invalid/a?password=dummy-password", "dummy-password", False),
        ("postgresql://u:postgres@db.invalid/a", "postgres://u:postgres@db.invalid/b", False),
        ("postgresql://u:postgres@db.invalid/a", "/usr/lib/postgresql/bin", True),
    ],
)
def test_no_agent_gets_a_value_that_contains_a_secret_of_the_service(tmp_path, url, value, given):
    operator = OperatorSettings(
        tmp_path, private_key=KEY, webhook_secret="dummy-webhook-secret", database_url=url
    )

    assert bool(given_variables(agent_with("A", value), operator)) == given


@pytest.mark.parametrize(
    ("name", "value", "given"),
    [
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: open-sesame", False),
        ("OTEL_EXPORTER_OTLP_HEADERS", "team=open-sesame", False),
        ("GATEWAY", "https://gateway.invalid/v1?api-key=open-sesame-123456", False),
        ("CONFIG", '{"apiKey": "open-sesame-123456"}', False),
        ("NODE_OPTIONS", "--max-old-space-size=4096", True),
        ("INDEX", "https://packages.invalid:8443/simple/a/long/path", True),
    ],
)
def test_set_up_gets_no_value_that_contains_a_secret_of_the_agent(tmp_path, name, value, given):
    agent, operator = agent_with(name, value), OperatorSettings(tmp_path)

    assert given_variables(agent, operator) == {name: value}
    assert bool(variables_without_secrets(agent, operator)) == given


def test_a_key_in_a_header_is_a_secret_and_a_content_type_is_not(tmp_path):
    headers = "Accept: application/json\nHelicone-Auth: Bearer open-sesame-123456"
    agent = agent_with("ANTHROPIC_CUSTOM_HEADERS", headers)

    assert agent_secrets(agent, OperatorSettings(tmp_path)) == ["open-sesame-123456"]


@pytest.mark.parametrize(
    ("name", "given"),
    [("PGUSER", True), ("DB_HOST", True), ("PGPASSWORD", False), ("MYSQL_PWD", False)],
)
def test_a_password_that_is_a_common_word_counts_only_under_a_passwords_name(tmp_path, name, given):
    operator = OperatorSettings(tmp_path, database_url="postgresql://u:postgres@db.invalid/a")

    assert bool(given_variables(agent_with(name, "postgres"), operator)) == given
