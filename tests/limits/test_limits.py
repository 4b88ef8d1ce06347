"""docs/limits.md is true."""

import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

from bot.github import reader
from bot.settings.rules_schema import Budgets
from tests.limits.capped import ROUTES
from tests.limits.table import documented
from tests.limits.trials import TRIALS

CONSTANTS = {
    "The same, with its aliases written out": "bot.settings.yaml_syntax:MAX_EXPANDED",
    "`live.pattern`, multiplied by its repeat counts": (
        "bot.settings.repository_values:MAX_WRITTEN_OUT"
    ),
    "Windows of a `freeze`": "bot.settings.freeze_values:MOST_WINDOWS",
    "The shortest `every` or time-out": "bot.settings.repository_values:MIN_INTERVAL",
    "Connections that have yet to send a whole request": "bot.app.connections:MOST_CONNECTIONS",
    "What they have sent, together": "bot.app.connections:MOST_BYTES",
    "The time to send a request": "bot.app.connections:SECONDS_TO_SEND",
    "An answer typed into a page": "bot.web.card_form:LONGEST_ANSWER",
    "Open deliveries that `/v1/deliveries` lists": "bot.web.v1.deliveries:OPEN_SHOWN",
    "Finished deliveries that it lists": "bot.web.v1.deliveries:ENDED_SHOWN",
    "Rows of a list on the dashboard": "bot.store.reporting:SHOWN",
    "[Hops](rules.md#loops-end) that start a run": "kernel.events:HOP_LIMIT",
    "A run's output": "bot.agents.stage:MOST_OUTPUT",
    "One message of it": "bot.agents.stage:LONGEST_MESSAGE",
    "Commas and opening brackets in a model call, or in a question to the guard": (
        "bot.agents.json_size:MOST_VALUES"
    ),
    "What is kept of an output's start": "bot.agents.transcript:HEAD_BYTES",
    "What is kept of its end": "bot.agents.transcript:TAIL_BYTES",
    "The diff that a reviewer is given": "bot.features.delivery.runs:LONGEST_DIFF",
    "The diff that a cross-check is given": "bot.features.missions.runs:_LONGEST_DIFF",
    "The repository's instructions": "bot.agents.instructions:LONGEST_INSTRUCTIONS",
    "Free space that a checkout leaves, or a tenth of a smaller disk": (
        "bot.workspace.space:RESERVE"
    ),
    "Pushes to a branch between two readings of its pull request": (
        "bot.features.delivery.pushes:_LATEST"
    ),
    "Pull requests that `Depends-On` lines name": "pipeline.delivery.depends_on:MOST_DEPENDENCIES",
    "Issues that hear of one pull request's fix": "bot.features.delivery.closed_issues:MOST_ISSUES",
    "Earlier commits that a failed change is checked to be a revert of": (
        "bot.workspace.undoing:_COMMITS_SEARCHED"
    ),
    "Pushes to a branch that [a rule](auto.md) delivers": "bot.features.delivery.auto:MOST_PUSHES",
    "Submodules in a worktree": "bot.workspace.worktrees:_MOST_SUBMODULES",
    "Nesting of submodules": "bot.workspace.worktrees:_DEEPEST_SUBMODULE",
    "What one glob or pair of braces expands to": "bot.guard.shell:MAX_MATCHES",
    "A `package.json` whose scripts a command runs": "bot.guard.scripts:LARGEST_MANIFEST",
    "Processor time to judge an action": "bot.guard.check:CPU_SECONDS",
    "An action that needs a yes": "bot.agents.examiner:LONGEST_REQUEST",
    "Actions that are pending at a time": "pipeline.mission.advance:MOST_PENDING",
    "A check or a `setup` command": "bot.features.missions.workspace:COMMAND_SECONDS",
    "The diff in a mission's comment": "bot.features.pull_requests.drafts:_LONGEST_DIFF",
    "Failed checks whose logs a repair gets": "bot.github.job_logs:MOST_LOGS",
    "What is kept of a job's log": "bot.github.job_logs:LONGEST_LOG",
    "The endpoint's answer, unpacked": "bot.features.delivery.live.probe:_LARGEST_BODY",
    "The time that it takes": "bot.features.delivery.live.probe:DEADLINE_SECONDS",
    "Redirects": "bot.features.delivery.live.probe:_MOST_REDIRECTS",
    "A search with `live.pattern`": "bot.features.delivery.live.extract:PATTERN_SECONDS",
    "A triage's comment, as it is posted": "bot.features.triage.handlers:_LONGEST_COMMENT",
    "Replies to someone without write access, in a repository": (
        "pipeline.comments.process:REPLIES_TO_A_STRANGER"
    ),
    "A sweep's writes for an installation, in a minute": "pipeline.pace:PER_MINUTE",
    "The same, in an hour": "pipeline.pace:PER_HOUR",
    "Reads at once, for a repository": "bot.github.allowance:READS_OF_A_REPOSITORY",
    "The same, for an installation": "bot.github.allowance:READS_OF_AN_INSTALLATION",
    "The same, for its merges": "bot.github.allowance:READS_FOR_MERGES",
    "Effects at once in one stream, but for runs and merges": (
        "bot.runtime.dispatcher:AT_ONCE_IN_A_STREAM"
    ),
    "An agent's `maxActive`, by default": "kernel.budgets:ACTIVE_PER_AGENT",
    "A sweep's share of a day's budget": "kernel.budgets:SWEEP_STOPS_AT",
}


def test_each_number_that_is_not_tried_is_the_codes():
    in_code = {what: resolve_name(name) for what, name in CONSTANTS.items()}
    in_code["Entries of a list that is read"] = reader.PAGE * reader.MOST_PAGES
    for key, default in Budgets().model_dump(by_alias=True).items():
        in_code[f"`{key}`, by default"] = default
    tried = TRIALS | ROUTES

    assert {what: limit for what, limit in documented().items() if what not in tried} == in_code


def test_input_is_taken_up_to_its_limit_and_refused_past_it_in_bounded_memory_and_time():
    command = [sys.executable, "-m", "tests.limits.capped"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
