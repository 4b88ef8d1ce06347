import pytest

from tests.scripted import receipt

pytestmark = pytest.mark.databases


def test_a_label_takes_a_pull_request_to_proven_live(shop, reviewer):
    reviewer.says(receipt("Sound.", review={"verdict": "pass"}))
    shop.deploys()
    pull = shop.open()
    pull.check("test", "in_progress")
    pull.label("deliver", by="maintainer")
    assert shop.state(pull) == "waiting at checks"
    assert shop.comment(pull).startswith("**Waiting at ")

    pull.check("test")
    assert shop.state(pull) == "waiting at deploy"
    assert pull.merged
    assert shop.our_check(pull) == "success"

    shop.repo.deploy(pull.merge_sha)
    assert shop.state(pull) == "waiting at live"

    shop.site.version = pull.merge_sha
    shop.autoloop.wait(55)
    told = shop.why(pull)
    assert (told["status"], told["proof"]) == ("delivered", "live")
    assert (told["head_sha"], told["merge_sha"]) == (pull.head_sha, pull.merge_sha)
    assert pull.labels == ["delivered"]
    assert shop.comment(pull).count("✅ passed") == 5
    story = shop.autoloop.cli("why", "acme/shop#1").out
    for part in ("maintainer added", pull.head_sha[:7], "Sound.", "`test`", "production", "shows"):
        assert part in story
