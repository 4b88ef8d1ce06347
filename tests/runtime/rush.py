"""Many pull requests at once, for real processes to deliver. CI passes and deploys go out."""

import json
import shlex
import time
from contextlib import ExitStack, closing
from itertools import cycle

from tests.features.delivery.shop import Shop, Site
from tests.scripted import receipt


def reviewer_rules(script="true"):
    """`script` is what the reviewer runs in a shell before it passes the change."""
    passes = shlex.quote(receipt("Sound.", review={"verdict": "pass"}))
    agent = {"use": "command", "command": ["sh", "-c", f"{script}; printf %s {passes}"]}
    return {"agents": {"reviewer": agent | {"maxActive": 100}}}


class Rush(ExitStack):
    def __init__(self, github, repositories, each):
        super().__init__()
        self._github, self._deployed, self._sent_again = github, set(), set()
        self.shops, self.pulls = [], []
        for number in range(repositories):
            # Each has its own installation, since one may write only 80 times a minute.
            shop = Shop(github, None, self.enter_context(closing(Site())), f"acme{number}/shop")
            shop.deploys(live={"url": shop.site.url, "field": "commit", "every": "1s"})
            self.shops.append(shop)
        for number in range(each):
            for shop in self.shops:
                pull = shop.open(files={f"change{number}.json": json.dumps(number)})
                pull.check("test")
                self.pulls.append((shop, pull))

    def send_to(self, ups):
        self._addresses = cycle(f"{up.url}/webhooks/github" for up in ups)

    def merged(self):
        return sum(pull.merged for _, pull in self.pulls)

    def delivered(self):
        return all(pull.labels == ["delivered"] for _, pull in self.pulls)

    def until(self, condition, seconds=600):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"gave up with {self.merged()} merged"
            self._github.webhook_url = next(self._addresses)
            self._label()
            self._deploy()
            self._redeliver()
            time.sleep(0.1)

    def _label(self):
        """Two in a repository contend for its line. All at once would swamp a small machine."""
        for shop in self.shops:
            unmerged = [pull for its, pull in self.pulls if its is shop and not pull.merged]
            for pull in unmerged[:2]:
                if not pull.labels:
                    pull.label("deliver", by="maintainer")

    def _deploy(self):
        for shop, pull in self.pulls:
            if pull.merged and pull.merge_sha not in self._deployed:
                self._deployed.add(pull.merge_sha)
                shop.repo.deploy(pull.merge_sha)
                shop.site.version = pull.merge_sha

    def _redeliver(self):
        """Else a delivery whose webhook was refused waits a minute for its next observation."""
        for delivery in list(self._github.webhooks.deliveries):
            if delivery.status != 202 and delivery.id not in self._sent_again:
                self._sent_again.add(delivery.id)
                self._github.webhooks.redeliver(delivery)
