"""Well-formed input for each parser. Fuzzing starts from these."""

import json

from tests.guard.test_check import SCRIPTS, VERDICTS
from tests.kernel.world import ask, message
from tests.settings.test_repository import EVERYTHING
from tests.settings.test_rules import FILE, RULE

CRON_RULE = RULE | {"name": "nightly", "when": {"cron": "0 3 * * *"}}
RULES = FILE | {"rules": [RULE, CRON_RULE], "budgets": {"usdPerDay": 5}}
FINDING = {"path": "a.py", "line": 3, "text": "Off by one.", "blocking": True}

SAMPLES = {
    "receipt": [
        message(ask=[ask("Which?", key="a", about="b", approval=True)], outcome="done"),
        message(notice=[{"title": "A", "fyi": True}], resolve=[{"card": "Q1", "reason": "B"}]),
        message(later=[{"key": "a", "at": "2030-01-01T09:00Z"}, {"key": "b", "cancel": True}]),
        message(events=[{"id": "1", "type": "a", "subject": "#1", "link": "https://example.com"}]),
        message(review={"verdict": "pass", "findings": [FINDING]}),
        message(triage={"labels": ["bug"], "duplicate_of": 3, "comment": "Thanks."}),
        message(criteria=[{"text": "It adds up", "check": "pytest"}]),
        message(change={"title": "Add up", "body": "It does."}),
    ],
    "comment": [
        "/autoloop answer Q12 2 because\n\n> quoted\n/autoloop stop\n\n/autoloop undo 2",
        "/autoloop fix Keep working on your own until it passes, don't `stop`.\n<!-- a -->",
        "- a\n  ```\n  /autoloop deliver abc1234\n  ```\n<blockquote>b</blockquote><code>c</code>",
        "/autoloop override Hotfix\n/autoloop unattended on\n\nOn Monday at 9:00, A wrote:\n> b",
    ],
    "settings": [EVERYTHING, "delivery: &a\n  checks: [test, 'a b']\n  <<: {method: squash}\n"],
    "rules": [json.dumps(RULES, indent=1), '// none\n{"rules": [], /* a */ "agents": {},}'],
    "guard": [
        *(line.strip() for lines in VERDICTS.values() for line in lines.strip().splitlines()),
        *(f"npm run {name}" for name in SCRIPTS),
    ],
    "version": [
        *("sha-abc1234-dirty", "v1.4.0-3-gabc1234", "1.4.1.dev3+gabc1234.d20260101"),
        *("api/v1.2.3", "web@1.2.3", "v2-latest", '{"build": [{"commit": "abc1234"}]}'),
    ],
}
