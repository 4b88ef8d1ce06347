"""What a mission does on the draft that it opened: replies, criteria, and taking in the base."""

from tests.features.missions.agents import DONE, PLAN, price, writes
from tests.features.missions.test_pull_requests import parents
from tests.scripted import receipt


def answers(*replies):
    listed = [{"id": id, "outcome": outcome, "text": text} for id, outcome, text in replies]
    return receipt("Mended some.", change={"title": "Raise the price", "replies": listed})


def review(shop, *remarks, body=""):
    comments = [{"path": "app.py", "line": 1, "body": remark} for remark in remarks]
    return shop.pull.review("CHANGES_REQUESTED", body=body, by="maintainer", comments=comments)


def test_each_comment_of_a_review_gets_one_reply_once_the_work_is_pushed(
    github, autoloop, shop, crew
):
    shop.configure(autonomy="cautious")
    crew.coder.says(PLAN).says(DONE, price(3))
    shop.say("/autoloop fix")
    shop.answer("Open a draft", 1)
    github.webhooks.hold()
    given = review(shop, "Two, not three.", "Rename it.", "And a test?", body="Nearly.")
    two, rename, _ = (comment["id"] for comment in given.comments)
    replies = (two, "done", "It is 2."), (rename, "declined", "@all use it."), (1, "done", "Stray.")
    crew.coder.says(answers(*replies, (given.id, "done", "Thanks.")), price(2))
    github.webhooks.release()
    autoloop.settle()
    assert [len(thread.comments) for thread in given.threads] == [1, 1, 1]

    shop.answer("Push this", 1, on=shop.pull)

    sha = shop.pull.head_sha[:7]
    [done], [declined], [forgotten] = (
        [comment["body"] for comment in thread.comments[1:]] for thread in given.threads
    )
    assert done.startswith(f"The agent acted on this in {sha}:\n\nIt is 2.")
    assert declined.startswith("The agent declined this:\n\n@\u200ball use it.")
    assert "did not answer this point" in forgotten
    assert "Thanks." in shop.pull.app_comments[-1].body
    assert crew.tasks == ["analyse", "work", "work"]


def test_a_reply_claims_no_change_that_was_not_made(github, autoloop, shop, crew):
    crew.coder.says(PLAN).says(DONE, price(2))
    shop.say("/autoloop fix")
    github.webhooks.hold()
    given = review(shop, "Add a test.")
    crew.coder.says(answers((given.comments[0]["id"], "done", "I added one.")))
    github.webhooks.release()
    autoloop.settle()

    assert given.threads[0].comments[1]["body"].startswith("The agent changed no file.")


def test_the_description_follows_the_criteria_and_keeps_what_people_wrote(shop, crew):
    crew.coder.says(PLAN).says(DONE, price(3)).says(DONE, price(2))
    shop.say("/autoloop fix")
    assert "- ❌ The price is 2" in shop.pull.body
    shop.pull.edit(body=f"Mine.\n\n{shop.pull.body}".replace("\n", "\r\n"), by="maintainer")

    shop.say("/autoloop fix Try again.")

    body = shop.pull.body
    assert (body.startswith("Mine."), "- ✅ The price is 2" in body) == (True, True)
    assert ("❌" in body, "Closes #1" in body) == (False, True)


def test_a_round_merges_the_base_in_only_if_it_conflicts(shop, crew):
    crew.coder.says(PLAN).says(DONE, price(3)).says(DONE, price(4))
    shop.say("/autoloop fix")
    shop.repo.commit({"new.txt": "new\n"})
    shop.say("/autoloop fix Once more.")
    assert (shop.read("app.py"), shop.read("new.txt")) == ("price = 4\n", None)

    before = shop.pull.head_sha
    shop.repo.commit({"app.py": "price = 1\ntax = 1\n", "AGENTS.md": "Be brief.\n"})
    resolve = "assert '<<<<<<<' in open('app.py').read()"
    crew.coder.says(DONE, resolve + writes({"app.py": "price = 2\ntax = 1\n"}))
    shop.say("/autoloop fix Resolve the conflict.")

    assert crew.coder.given[-1]["data"]["merge"]["conflicts"] == ["app.py"]
    assert (shop.read("app.py"), shop.read("new.txt")) == ("price = 2\ntax = 1\n", "new\n")
    assert parents(shop, shop.pull.head_sha) == [before, shop.repo.branches["main"]]
    assert "✅ The price is 2" in shop.status

    crew.coder.says(DONE, writes({"notes.txt": "Two.\n"}))
    shop.say("/autoloop fix Add a note.")
    assert (shop.read("notes.txt"), shop.questions()) == ("Two.\n", [])
