"""How soon a merge follows its last check, when each request really takes 100 ms."""

import json
import threading
import time
from contextlib import closing, contextmanager
from statistics import median

from bot.demo.github import GitHub
from tests.bench.measuring import at_most, capped, duration, in_a_thread, installed
from tests.features.delivery.shop import Shop, Site

REQUEST, MERGES, HANGING = 0.1, 7, 60


@contextmanager
def slow_github():
    with GitHub() as github, installed(github) as member, closing(Site()) as site:
        github.faults.before("*", "", lambda: time.sleep(REQUEST), times=None)
        with in_a_thread(member) as autoloop:
            yield Shop(github, autoloop, site)


def trips():
    with slow_github() as shop:
        shop.repo.protect(checks=["test"])
        yield _trips("Last check to merge request", shop)
    with slow_github() as shop:
        shop.deploys()
        shop.repo.protect(checks=["test"])
        shop.release(shop.green().merge_sha)
        yield _trips("The same with a live endpoint, whose probe counts as one", shop, live=True)


def _trips(measure, shop, live=False):
    probes = []

    def answer(sha):
        probes.append(time.time())
        time.sleep(REQUEST)
        return 200, json.dumps({"commit": sha})

    counts, times = [], []
    for _ in range(MERGES):
        if live:
            shop.site.version = lambda sha=shop.site.version: answer(sha)
        pull = _running(shop)
        passed, asked = _merge(shop, pull)
        starts = [*probes, *(each.at for each in shop.github.requests)]
        counts.append(_in_sequence(at for at in starts if passed <= at < asked))
        times.append(asked - passed)
        if live:
            shop.release(pull.merge_sha)
    return capped(6, f"{measure} ({duration(median(times))}): round trips", median(counts))


def _in_sequence(starts):
    """Count the most requests of which each began after the one before it was answered."""
    count, free_at = 0, 0
    for at in sorted(starts):
        if at >= free_at:
            count, free_at = count + 1, at + REQUEST
    return count


def isolation():
    with slow_github() as shop:
        other = Shop(shop.github, shop.autoloop, None, "other/shop")
        stuck = [shop.open() for _ in range(HANGING)]
        for pull in stuck:
            pull.check("test", "in_progress")
            pull.label("deliver", by="maintainer")
        pulls = [_running(other) for _ in range(2 * MERGES)]
        usual = [_seconds(other, pull) for pull in pulls[:MERGES]]

        answered = threading.Event()
        hang = shop.github.faults.before("GET", "^/repos/acme/shop", answered.wait, times=None)
        try:
            for pull in stuck:
                pull.check("test")
            shop.github.webhooks.wait()
            shop.autoloop.until(lambda: hang.hits >= 25, "the reads to hang")
            meanwhile = [_seconds(other, pull) for pull in pulls[MERGES:]]
            assert not any(pull.merged for pull in stuck)
        finally:
            answered.set()
    measure = f"Another installation's merge while {HANGING} observations hang; as usual"
    yield at_most(1.2, measure, median(meanwhile), median(usual))


def _running(shop):
    pull = shop.open()
    pull.check("test", "in_progress")
    pull.label("deliver", by="maintainer")
    shop.autoloop.settle()
    return pull


def _seconds(shop, pull):
    passed, asked = _merge(shop, pull)
    shop.autoloop.until(lambda: "delivered" in pull.labels, "the delivery's end")
    return asked - passed


def _merge(shop, pull):
    """Return when the last check passed, and when the merge request arrived."""
    pull.check("test")
    passed, path = time.time(), f"/repos/{shop.repo.full_name}/pulls/{pull.number}/merge"

    def request():
        return next((each for each in shop.github.requests if each.path == path), None)

    return passed, shop.autoloop.until(request, "the merge").at
