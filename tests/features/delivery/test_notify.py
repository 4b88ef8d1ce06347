"""The comment that mentions people, through HTTP. The cases are in tests/pipeline/delivery."""


def test_a_block_gets_one_new_comment_below_the_status_even_across_a_restart(shop):
    pull = shop.open(by="outsider")
    pull.check("@everyone", "failure")
    pull.label("deliver", by="maintainer")
    shop.autoloop.settle()
    shop.autoloop.restart()
    shop.autoloop.jump(301)

    status, mention = (comment.body for comment in pull.app_comments)
    assert "autoloop:delivery" in status
    assert mention.startswith("@maintainer @outsider This pull request needs you.")
    assert "`@everyone`" in mention
    assert "maintainer and outsider were told" in shop.autoloop.cli("why", "acme/shop#1").out
