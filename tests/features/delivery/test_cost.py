from tests.features.delivery.costly import MOST_REQUESTS, MOST_WRITES, deliver_with_20_checks


def test_a_delivery_with_20_checks_takes_little_of_githubs_limits(shop, reviewer):
    counted = deliver_with_20_checks(shop, reviewer)
    assert len(counted) <= MOST_REQUESTS, counted
    assert len(writes := [each for each in counted if each.write]) <= MOST_WRITES, writes


def test_following_a_merge_asks_nothing_that_is_known_or_of_no_use(shop):
    shop.deploys()
    shop.release(shop.green().merge_sha)
    earlier = len(shop.github.requests)

    pull = shop.green()
    shop.release(pull.merge_sha)

    assert shop.why(pull)["proof"] == "live"
    paths = [each.path for each in shop.github.requests[earlier:] if each.counted]
    assert len([path for path in paths if "/compare/" in path]) == 1
    assert not [path for path in paths if path.endswith((pull.merge_sha, "/git/ref/heads/main"))]


def running(shop, *names):
    pull = shop.open()
    for name in names:
        pull.check(name, "in_progress")
    pull.label("deliver", by="maintainer")
    assert shop.state(pull) == "waiting at checks"
    return pull


def test_a_check_that_passes_before_the_newest_costs_no_request(shop):
    pull = running(shop, "lint", "types", "test")
    earlier = len(shop.github.requests)
    pull.check("lint")
    shop.autoloop.settle()
    assert shop.github.requests[earlier:] == []

    pull.check("types", "failure")
    assert shop.state(pull) == "blocked at checks"


def test_the_last_check_is_not_missed_when_it_passes_during_an_observation(shop):
    pull = running(shop, "lint", "test")

    def lint_passes():
        pull.check("lint")
        shop.github.webhooks.wait()

    shop.github.faults.after("GET", "/check-runs$", lint_passes)
    pull.check("test")
    shop.autoloop.settle()
    assert pull.merged


def test_a_status_comment_that_was_deleted_is_posted_anew(shop):
    pull = running(shop, "test")
    pull.app_comments[0].delete(by="maintainer")
    pull.check("test")
    assert "Delivered" in shop.comment(pull)
