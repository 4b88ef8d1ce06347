"""Three repositories with the same work under way, a rule that asks, and people who sign in.

Every text holds the name of its place, so a page that shows too much gives itself away.
"""

import json
import re

import httpx

from tests.features.missions.agents import price
from tests.features.rules import shop as rules
from tests.scripted import ScriptedAgent, receipt

PLACES = ("garden", "billing", "vault")
ROLES = {"garden": {"reader": "read"}, "billing": {"writer": "write"}, "vault": {}}


def allow_sign_in(github, autoloop):
    autoloop.env["AUTOLOOP_CLIENT_ID"] = github.app.client_id
    autoloop.env["AUTOLOOP_CLIENT_SECRET"] = github.app.client_secret
    github.app.callback_urls.append(f"{autoloop.url}/github-callback")
    autoloop.restart()


class Browser:
    """Plain HTTP with cookies, which sends its forms with their proof."""

    def __init__(self, installation):
        self.http = httpx.Client(
            base_url=installation.url, trust_env=False, verify=False, timeout=60
        )

    def way_back(self, login, then=""):
        """Agree on GitHub, and return the address to which it sends the browser."""
        asking = self.http.get("/github-signin", params={"then": then}).headers["location"]
        return self.http.get(f"{asking}&login={login}").headers["location"]

    def with_github(self, login):
        assert self.http.get(self.way_back(login)).status_code == 303
        return self

    def with_key(self, key):
        assert self.http.post("/signin", data={"key": key}).status_code == 303
        return self

    @property
    def proof(self):
        return re.search(r'name="proof" value="(\w+)"', self.http.get("/runs").text)[1]

    def post(self, **form):
        return self.http.post("/", data={"proof": self.proof, **form})


class Company:
    """Each repository has a blocked delivery, #1, and a mission that waits for an approval, #2.

    The first repository has `R1`, `R2` and `Q1`, and so on. `R7` and `Q4` are the rule's.
    """

    def __init__(self, github, autoloop, folder):
        self.autoloop, self.repos, coder = autoloop, {}, ScriptedAgent(folder / "coder")
        allow_sign_in(github, autoloop)
        self.hub = rules.Shop(autoloop, folder)
        self.hub.rules(rules.rule("nightwatch"), agents={"coder": coder.settings})
        for place in PLACES:
            criteria = [{"text": f"{place}-criterion", "check": "true"}]
            change = {"title": f"{place}-draft", "body": "Raised."}
            done = receipt(f"{place}-output", criteria=criteria, change=change)
            coder.says(done).says(done, price(f"'{place}-diff'"))
        self.hub.agent.says(receipt("nightwatch-output", ask=[rules.ask("nightwatch-question")]))
        for place in PLACES:
            self._start_work(github, place)
        self.event = self.hub.send()["event"]

    def _start_work(self, github, place):
        settings = {
            "deliver": {"settle": 0},
            "issues": {"fix": {"agent": "coder", "autonomy": "cautious"}},
        }
        files = {"app.py": "price = 1\n", ".github/autoloop.yml": json.dumps(settings)}
        repo = self.repos[place] = github.create_repo(f"acme/{place}", files, private=True)
        repo.roles |= ROLES[place]
        with github.clock.earlier(2):
            pull = repo.open_pull_request(by="admin", title=f"{place}-title")
        pull.check(f"{place}-check", "failure")
        pull.label("deliver", by="admin")
        repo.open_issue(by="admin", title=f"{place}-issue").comment("/autoloop fix", by="admin")
        self.autoloop.settle()
