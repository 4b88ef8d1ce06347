import io
import json
import re

import pytest

from bot.admin.init.manifest import web_url, webhook_url
from bot.cli.commands.init import offer_workflows
from bot.settings.operator import OperatorSettings, load_operator
from bot.settings.rules import RulesFile
from tests.admin.init.processes import create_app, init, read_until, started, visit
from tests.installation import Installation


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def settings_in(home):
    return load_operator({"AUTOLOOP_HOME": str(home)})


def test_on_a_laptop_it_registers_no_webhook_and_turns_polling_on(github, home):
    printed = init(github, home, "--org", "acme", PATH="")

    operator = settings_in(home)
    assert (operator.app_id, operator.private_key) == (github.app_id, github.private_key)
    assert (operator.poll_seconds, operator.webhook_secret, github.webhook_url) == (30, None, None)
    assert operator.github_api_url == github.url
    assert "/organizations/acme/settings/apps/new" in [each.path for each in github.requests]
    assert "workflows" not in github.app.permissions
    assert f"{github.url}/apps/autoloop-acme/installations/new" in printed
    assert "No agent program was found" in printed
    assert {file.stat().st_mode & 0o777 for file in home.iterdir()} == {0o600}


def test_with_a_public_address_it_registers_the_webhook_and_keeps_what_was_there(github, home):
    home.mkdir()
    (home / ".env").write_text("# mine\r\nAUTOLOOP_PUBLIC_URL=https://bot.example", "utf-16")
    (home / "rules.json").write_text("{ // mine\n}")

    printed = init(github, home, "--workflows")

    operator = settings_in(home)
    assert github.webhook_url == "https://bot.example/webhooks/github"
    assert (operator.webhook_secret, operator.poll_seconds) == (github.webhook_secret, None)
    assert github.app.permissions["workflows"] == "write"
    assert "pull_request" in github.app.events
    assert "# mine" in (home / ".env").read_text()
    assert "// mine" in (home / "rules.json").read_text()
    assert github.webhook_secret not in printed
    assert github.app.callback_urls == ["https://bot.example/github-callback"]
    assert operator.client_id == github.app.client_id
    assert operator.client_secret == github.app.client_secret
    assert operator.client_secret in operator.secrets()
    assert operator.client_secret not in printed + repr(operator)


@pytest.mark.parametrize(
    ("terminal", "typed", "granted"),
    [(True, "y\n", True), (True, "\n", False), (False, "y\n", False)],
)
def test_the_workflows_permission_is_offered(monkeypatch, capsys, terminal, typed, granted):
    stdin = io.StringIO(typed)
    stdin.isatty = lambda: terminal
    monkeypatch.setattr("sys.stdin", stdin)

    assert offer_workflows() is granted

    printed = capsys.readouterr().out
    assert "up to date" in printed
    assert ("--workflows" in printed) is not terminal


def test_the_agent_program_that_has_a_key_becomes_the_reviewer(github, home, tmp_path):
    for name in ("claude", "codex", "dsh"):
        (tmp_path / name).touch(mode=0o755)

    init(github, home, PATH=str(tmp_path), OPENAI_API_KEY="dummy-key", DEEPSEEK_API_KEY="dummy-key")

    rules = RulesFile(settings_in(home))
    assert rules.problem is None
    uses = {name: agent.use for name, agent in rules.current().agents.items()}
    assert uses == {"reviewer": "codex", "triager": "codex", "coder": "codex", "dsh": "dsh"}
    networks = {name: agent.network for name, agent in rules.current().agents.items()}
    registries = ("python", "node", "rust", "go", "java", "dotnet")
    assert networks == {"reviewer": (), "triager": (), "coder": registries, "dsh": registries}
    assert not any("dummy-key" in file.read_text() for file in home.iterdir())


def test_over_ssh_the_page_and_the_code_travel_by_the_clipboard(github, home):
    with started(home, "init", AUTOLOOP_GITHUB_API_URL=github.url, SSH_CONNECTION="1") as run:
        led_to = create_app(read_until(run, r"data:\S+"))
        forged = re.sub("state=.*", "state=other", led_to)
        printed, _ = run.communicate(f"oops\n{forged}\n {led_to} \n")

    assert run.returncode == 0, printed
    assert settings_in(home).app_id == github.app_id


def test_a_code_that_we_did_not_ask_for_is_not_taken(github, home):
    with started(home, "init", AUTOLOOP_GITHUB_API_URL=github.url) as run:
        page = read_until(run, r"http://\S+")
        led_to = create_app(page)

        assert visit(page.rpartition("/")[0]).status_code == 404
        assert visit(re.sub("state=.*", "state=other", led_to)).status_code == 404
        assert not (home / ".env").exists()


def test_an_init_that_broke_off_is_finished_with_its_code(github, home):
    github.faults.answer("POST", "conversions", 502)
    with started(home, "init", AUTOLOOP_GITHUB_API_URL=github.url) as run:
        visit(create_app(read_until(run, r"http://\S+")))
        advice = read_until(run, r"init --code \w+")
    again = Installation(home)
    again.env["AUTOLOOP_GITHUB_API_URL"] = github.url

    assert again.cli(*advice.split()).status == 0
    assert settings_in(home).app_id == github.app_id
    assert "agents" in json.loads((home / "rules.json").read_text())


def test_a_second_init_is_refused_before_github_is_asked(github, home):
    printed = Installation(home, github).cli("init")

    assert (printed.status, github.requests) == (2, [])
    assert "AUTOLOOP_APP_ID is set already" in printed.err


@pytest.mark.parametrize("org", ["", "acme/shop", "https://github.com/acme", "a b"])
def test_a_name_that_no_organisation_has_is_refused(home, org):
    assert Installation(home).cli("init", "--org", org).status == 2


@pytest.mark.parametrize(
    ("api", "pages"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://git.example/api/v3", "https://git.example"),
    ],
)
def test_the_pages_are_found_from_the_address_of_the_api(home, api, pages):
    assert web_url(OperatorSettings(home, github_api_url=api)) == pages


@pytest.mark.parametrize("url", ["http://localhost:8787", "http://[::1]", "http://192.168.1.4"])
def test_an_address_that_github_cannot_reach_gets_no_webhook(home, url):
    assert webhook_url(OperatorSettings(home, public_url=url)) is None
