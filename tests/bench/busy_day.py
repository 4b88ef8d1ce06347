"""The real service in simulated time, beside a repository's CI and deploys.

Time in which nothing happens is skipped. The service's own work takes as long as it really does.
"""

import heapq
import itertools
import logging
import re
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager

from bot.demo.github import GitHub
from bot.store import outbox
from tests.bench.measuring import in_a_thread, installed
from tests.features.delivery.shop import Shop, Site
from tests.scripted import ScriptedAgent, receipt

REQUEST, CI, DEPLOY, TOKEN = 0.1, 15 * 60, 10 * 60, 50 * 60
_QUIET = 0.008
BUDGETS = {"runsPerRepoPerHour": 200, "runsPerAuthorPerHour": 200}


@contextmanager
def busy_day(reviewed=True):
    logging.getLogger("bot.agents").setLevel(logging.ERROR)  # Each review warns of its sandbox.
    with GitHub() as github, installed(github) as member, closing(Site()) as site:
        reviewer = ScriptedAgent(member.home.with_name("reviewer"))
        reviewer.says(receipt("Sound.", review={"verdict": "pass"}))
        if reviewed:
            member.rules(agents={"reviewer": reviewer.settings}, budgets=BUDGETS)
        with in_a_thread(member) as autoloop:
            yield Day(Shop(github, autoloop, site), reviewer)


class Day:
    def __init__(self, shop, reviewer):
        self.shop, self.reviewer, self.pulls = shop, reviewer, []
        self.github, self.autoloop = shop.github, shop.autoloop
        self.merged_at, self.live_at = [], {}
        self._agenda, self._order = [], itertools.count()
        self._lock, self._last_request = threading.RLock(), 0
        self._tested, self._is_deploying = set(), False
        self.github.faults.before("*", "^/(repos|app|users)/", self._take_time, times=None)
        self.github.faults.after("PUT", "/merge$", self._after_a_merge, times=None)
        self.after(TOKEN, self._renew_tokens)

    def label(self, count):
        """Open and label so many pull requests in one moment. Their CI starts then too."""
        self.pulls += [self.shop.open() for _ in range(count)]
        self.autoloop.settle()
        self.first_request, self.began = len(self.github.requests), self.autoloop.now()
        self.github.webhooks.hold()
        self._start_ci()
        for pull in self.pulls[-count:]:
            pull.label("deliver", by="maintainer")
        self.github.webhooks.release()

    def run(self, until, hours=12):
        end = self.autoloop.now() + hours * 3600
        while True:
            self._settle()
            self._start_ci()
            now = self.autoloop.now()
            for pull in self.pulls:
                if "delivered" in pull.labels:
                    self.live_at.setdefault(pull, now)
            if until():
                return
            assert now < end, f"Only {len(self.live_at)} are live after {hours} hours."
            with self.autoloop.context.store.database.read() as connection:
                due = outbox.next_due(connection, now)
            self.autoloop.skip(max(0, min(due or end, self._agenda[0][0]) - self.autoloop.now()))

    def all_are_live(self):
        return len(self.live_at) == len(self.pulls)

    def after(self, seconds, action):
        with self._lock:
            heapq.heappush(self._agenda, (self.autoloop.now() + seconds, next(self._order), action))

    @property
    def requests(self):
        return self.github.requests[self.first_request :]

    def writes(self):
        """Count the writes for each pull request, by its number."""
        owners = {f"comments/{c.id}": pull.number for pull in self.pulls for c in pull.app_comments}
        owners |= {sha: number for number, sha in self._tested}
        counts = Counter()
        for each in self.requests:
            if not (each.write and each.counted):  # An expired token is refused uncounted.
                continue
            if "/check-runs" in each.path:
                counts[owners[each.response["head_sha"]]] += 1
            elif comment := re.search(r"comments/\d+", each.path):
                counts[owners[comment[0]]] += 1
            else:
                counts[int(re.search(r"/(?:pulls|issues)/(\d+)", each.path)[1])] += 1
        return counts

    def _settle(self):
        """Wait until the service rests. CI and deploys keep their times meanwhile."""

        def rests():
            while self._agenda[0][0] <= self.autoloop.now():
                with self._lock:
                    action = heapq.heappop(self._agenda)[2]
                action()
            return self._at_work() == 0 and self.autoloop.resting() and self.autoloop.resting()

        self.autoloop._wake()
        self.autoloop.until(rests, "the service to come to rest", 1800)

    def _at_work(self):
        return len(self.autoloop.service.dispatcher._tasks)

    def _take_time(self):
        """Answer after 100 ms. They are skipped only if the service has little else to do."""
        due, self._last_request = self.autoloop.now() + REQUEST, time.monotonic()
        while self.autoloop.now() < due:
            time.sleep(_QUIET if self._at_work() <= 2 else max(0, due - self.autoloop.now()))
            with self._lock:
                if self._at_work() <= 2 and time.monotonic() >= self._last_request + _QUIET:
                    self.autoloop.skip(max(0, due - self.autoloop.now()))

    def _start_ci(self):
        for pull in self.pulls:
            if not pull.merged and (pull.number, pull.head_sha) not in self._tested:
                self._tested.add((pull.number, pull.head_sha))
                check = pull.check("test", "in_progress")
                self.after(CI, lambda check=check: check.set("success"))

    def _after_a_merge(self):
        self.merged_at.append(self.autoloop.now())
        self.deploy()

    def deploy(self):
        """Deploy the newest commit, now or when the deploy that is under way has ended."""
        with self._lock:
            sha = self.shop.repo.head
            if self._is_deploying or sha == self.shop.site.version:
                return
            self._is_deploying = True
        deployment = self.shop.repo.deploy(sha, "in_progress")

        def finish():
            self.shop.site.version, self._is_deploying = sha, False
            deployment.set("success")
            self.deploy()

        self.after(DEPLOY, finish)

    def _renew_tokens(self):
        """Tokens go by the real time. A new one makes every ETag useless."""
        self.github.expire_tokens()
        self.after(TOKEN, self._renew_tokens)
