"""A whole delivery in which nothing arrives together, so each event costs an observation."""

from random import Random

from tests.scripted import receipt

MOST_REQUESTS, MOST_WRITES = 46, 8


def deliver_with_20_checks(shop, reviewer):
    """Return the requests that count against the hourly limit, from the label on."""
    reviewer.says(receipt("Sound.", review={"verdict": "pass"}))
    names = [f"test-{number}" for number in range(20)]
    if not shop.site.version:
        shop.deploys()
        shop.repo.protect(checks=names)
    pull = shop.open()
    workflow = pull.workflow("ci.yml")
    jobs = [workflow.job(name, "queued") for name in names]
    shop.autoloop.settle()
    first = len(shop.github.requests)

    pull.label("deliver", by="maintainer")
    for job in jobs:
        shop.autoloop.settle()
        job.set("in_progress")
    for job in Random(0).sample(jobs, len(jobs)):
        shop.autoloop.wait(15)
        job.set("success")
    workflow.set("success")
    shop.autoloop.settle()
    deployment = shop.repo.deploy(pull.merge_sha, "in_progress")
    shop.autoloop.wait(120)
    deployment.set("success")
    shop.site.version = pull.merge_sha
    shop.autoloop.wait(60)

    assert shop.why(pull)["proof"] == "live"
    return [each for each in shop.github.requests[first:] if each.counted]
