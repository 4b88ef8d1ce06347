"""`autoloop init` registers a GitHub App, and writes the first settings."""

from __future__ import annotations

import json
import os
import re
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from bot.errors import BadUsage, Failure
from bot.terminal import print_text

if TYPE_CHECKING:
    from bot.admin.init.registration import Registered, Registration
    from bot.settings.operator import OperatorSettings

app = typer.Typer()

_POLL_SECONDS = 30
_APP_VARIABLES = (
    "APP_ID",
    "PRIVATE_KEY",
    "PRIVATE_KEY_PATH",
    "WEBHOOK_SECRET",
    "CLIENT_ID",
    "CLIENT_SECRET",
)


@app.command()
def init(
    org: Annotated[
        str | None, typer.Option(help="The organisation that owns the App. Default: you.")
    ] = None,
    workflows: Annotated[
        bool,
        typer.Option("--workflows", help="Let the App merge and catch up with workflow changes."),
    ] = False,
    paste: Annotated[
        bool, typer.Option("--paste", help="The browser is on another machine. Default over SSH.")
    ] = False,
    code: Annotated[
        str | None, typer.Option(help="Finish an init that broke off, with GitHub's code.")
    ] = None,
) -> None:
    """Register a private GitHub App, and write the starting settings."""
    from bot.admin.init.manifest import manifest_for, web_url
    from bot.admin.init.registration import Registration, redeem
    from bot.settings.operator import load_operator

    if org is not None and not re.fullmatch(r"\w[\w-]{0,38}", org, re.ASCII):
        raise BadUsage("--org takes the organisation's name as it stands in its address: acme.")
    operator = load_operator()
    _refuse_a_second_app(operator)
    if code is None:
        workflows = workflows or offer_workflows()
        flow = Registration(manifest_for(operator, org, workflows), web_url(operator), org)
        code = _by_pasting(flow) if paste or "SSH_CONNECTION" in os.environ else _by_browser(flow)
    registered = redeem(operator.github_api_url, code)
    _keep_credentials(operator, registered)
    _write_rules(operator)
    steps = [f"Install the App: {registered.html_url}/installations/new"]
    steps += [f"autoloop doctor {org or 'OWNER'}"]
    # With a webhook, the service should be running when GitHub announces the installation.
    steps.insert(0 if registered.webhook_secret else 2, "autoloop up")
    print_text("\nNext:\n" + "\n".join(f"  {n}. {step}" for n, step in enumerate(steps, 1)))


def offer_workflows() -> bool:
    """Explain the `workflows` permission, and ask for it if a person is at the terminal."""
    print_text(
        "Without GitHub's `workflows` permission, the App can't merge a change to\n"
        ".github/workflows. Where branches must be up to date, it also can't update any\n"
        "waiting pull request once a workflow has changed. With it, whoever holds the App's\n"
        "key can edit workflows. An agent's work is never pushed with it."
    )
    if not sys.stdin.isatty():
        print_text("The App won't have it. To grant it, start again with --workflows.\n")
        return False
    return typer.confirm("Give the App this permission?", default=False)


def _refuse_a_second_app(operator: OperatorSettings) -> None:
    """Fail if a new App's key could not be kept. GitHub hands that key out only once."""
    from bot.admin.init.home import KEY_FILE

    other = "For a second App, choose another AUTOLOOP_HOME."
    for name in _APP_VARIABLES:
        if operator.environ.get(f"AUTOLOOP_{name}", "").strip():
            raise BadUsage(f"AUTOLOOP_{name} is set already. `autoloop doctor` checks it. {other}")
    if (operator.home / KEY_FILE).exists():
        raise BadUsage(f"{operator.home / KEY_FILE} exists already. Move it away. {other}")
    if not os.access(operator.home, os.W_OK):
        raise BadUsage(f"{operator.home} can't be written. Choose another AUTOLOOP_HOME.")


def _by_browser(flow: Registration) -> str:
    from bot.terminal import open_browser

    def show(address: str) -> None:
        print_text(f"Open this page, and create the App on GitHub:\n\n  {address}\n")
        print_text("Waiting. If your browser is on another machine, use `init --paste`.")
        open_browser(address)

    return flow.by_browser(show)


def _by_pasting(flow: Registration) -> str:
    def show(address: str) -> None:
        print_text(f"Paste this into your browser's address bar, and create the App:\n\n{address}")

    def ask() -> str:
        print_text("\nGitHub then leads to a page that doesn't load. Paste its whole address here:")
        if not (line := sys.stdin.readline()):
            raise Failure("No address was pasted. Finish with `autoloop init --code CODE`.")
        return line

    return flow.by_pasting(show, ask)


def _keep_credentials(operator: OperatorSettings, registered: Registered) -> None:
    from bot.admin.init.home import KEY_FILE, set_variables, write_private

    variables = {"APP_ID": str(registered.id), "PRIVATE_KEY_PATH": KEY_FILE}
    # The App is made for these addresses, and the next shell may not have them.
    for name in ("GITHUB_API_URL", "PUBLIC_URL", "POLL_SECONDS"):
        if value := os.environ.get(f"AUTOLOOP_{name}"):
            variables[name] = value
    if registered.client_id and registered.client_secret:
        variables |= {"CLIENT_ID": registered.client_id, "CLIENT_SECRET": registered.client_secret}
    if registered.webhook_secret:
        variables["WEBHOOK_SECRET"] = registered.webhook_secret
        how_events_arrive = f"GitHub sends its webhooks to {operator.public_url}."
    else:
        if not operator.poll_seconds:
            variables["POLL_SECONDS"] = str(_POLL_SECONDS)
        every = operator.poll_seconds or _POLL_SECONDS
        how_events_arrive = (
            f"There is no public address, so autoloop asks GitHub every {every:g} seconds."
        )
    write_private(operator.home / KEY_FILE, registered.pem)
    set_variables(operator.home, {f"AUTOLOOP_{name}": value for name, value in variables.items()})
    print_text(f"\nRegistered {registered.slug}. Its key and settings are in {operator.home}.")
    print_text(how_events_arrive)


def _write_rules(operator: OperatorSettings) -> None:
    from bot.admin.init.home import find_agents, write_private

    path = operator.home / "rules.json"
    if path.exists():
        print_text("rules.json stays as it is.")
        return
    agents = find_agents(operator.environ)
    write_private(path, json.dumps({"agents": agents}, indent=2) + "\n")
    if not agents:
        print_text("No agent program was found, so nothing is reviewed until rules.json names one.")
        return
    program, [key] = agents["reviewer"]["use"], agents["reviewer"]["passEnv"]
    print_text(f"Found {program}: rules.json names it as reviewer, triager and coder.")
    print_text("The coder reaches only its model and package registries. `network` lists them.")
    if not operator.environ.get(key):
        print_text(f"It needs its key: add {key}=... to {operator.home / '.env'}.")
