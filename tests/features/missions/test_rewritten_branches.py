"""A commit that a person has removed by a force-push never comes back with a mission's push."""

from tests.features.missions.agents import DONE, PLAN, price, writes


def test_a_commit_removed_from_the_missions_branch_stays_off_it(shop, crew):
    shop.configure(autonomy="cautious")
    crew.coder.says(PLAN).says(DONE, price(2))
    shop.say("/autoloop fix")
    shop.answer("Open a draft", 1)
    clean = shop.pull.head_sha
    shop.pull.push({"customers.csv": "names\n"}, by="maintainer")
    crew.coder.says(DONE, writes({"note.txt": "note\n"}))
    shop.say("/autoloop fix Add a note.")
    shop.question("Push this")

    shop.repo.branch(shop.pull.branch, clean, by="maintainer")
    shop.answer("Push this", 1)
    assert shop.pull.head_sha == clean

    shop.answer("Push this", 1)
    assert (shop.read("note.txt"), shop.read("customers.csv")) == ("note\n", None)


def test_a_commit_removed_from_the_default_branch_is_not_in_the_new_branch(shop, crew):
    shop.configure(autonomy="cautious")
    clean = shop.repo.head
    shop.repo.commit({"customers.csv": "names\n"}, by="maintainer")
    crew.coder.says(PLAN).says(DONE, price(2))
    shop.say("/autoloop fix")
    shop.question("Open a draft")

    shop.repo.branch("main", clean, by="maintainer")
    shop.answer("Open a draft", 1)

    assert shop.pushed
    assert shop.read("customers.csv") is None
