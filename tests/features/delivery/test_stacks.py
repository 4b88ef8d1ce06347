"""Stacks through real git: those made by hand, and GitHub's own."""

import pytest

from tests.features.missions.agents import DONE, Crew, writes

LINES = "".join(f"line {number}\n" for number in range(30))


def a_stack(shop, *changes, native=False):
    pulls = []
    for files in changes:
        pulls.append(shop.open(files=files, base=pulls[-1].branch if pulls else None))
    if native:
        shop.repo.stack(*pulls)
    for pull in pulls:
        pull.label("deliver", by="maintainer")
        shop.autoloop.settle()
    for pull in pulls[1:]:
        pull.check("test")
    shop.autoloop.settle()
    return pulls


def file_on_main(shop, path):
    return shop.repo.git.text("show", f"{shop.repo.head}:{path}")


@pytest.mark.parametrize(
    ("native", "method"), [(False, "squash"), (False, "merge"), (False, "rebase"), (True, "squash")]
)
def test_one_label_each_takes_a_stack_to_main_from_the_bottom(shop, native, method):
    shop.repo.commit({"shared.txt": LINES})
    shop.configure(merge={"method": method})
    first = LINES.replace("line 2\n", "first\nand more\n")
    second = first.replace("line 20\n", "second\n")
    changes = {"shared.txt": first}, {"shared.txt": second}, {"third.txt": "third"}
    pulls = a_stack(shop, *changes, native=native)
    assert "**Waiting at merge.** It is stacked on #2, which merges first" in shop.comment(pulls[2])

    for index, pull in enumerate(pulls):
        shop.autoloop.wait(10)
        assert (pull.base, shop.why(pull)["step"]) == ("main", "checks")
        assert [each.merged for each in pulls] == [other < index for other in range(3)]
        pull.check("test")
        assert shop.state(pull) == "delivered"

    assert file_on_main(shop, "shared.txt") == second.strip()
    assert file_on_main(shop, "third.txt") == "third"
    assert "The request moves there" in shop.autoloop.cli("why", "acme/shop#3").out


def test_github_moves_it_when_it_deletes_the_branch_below(shop):
    lower, upper = a_stack(shop, {"a.txt": "a"}, {"b.txt": "b"})
    with shop.github.world.lock:
        lower.merge(by="maintainer")
        upper.change_base("main", by="maintainer", event="automatic_base_change_succeeded")
        shop.repo.delete_branch(lower.branch)
    shop.autoloop.wait(10)
    upper.check("test")

    assert (shop.state(upper), file_on_main(shop, "b.txt")) == ("delivered", "b")


def test_what_was_dropped_from_the_one_below_does_not_ride_along(shop):
    lower, upper = a_stack(shop, {"a.txt": "a", "secret.txt": "dropped"}, {"b.txt": "b"})
    lower.force_push({"a.txt": "a"})
    lower.check("test")
    shop.autoloop.wait(10)

    assert (shop.state(lower), shop.state(upper), upper.merged) == ("delivered", "withdrawn", False)
    assert "would not apply the patch that was asked for" in shop.comment(upper)


@pytest.mark.parametrize(("dropped", "state"), [(False, "waiting at checks"), (True, "withdrawn")])
def test_a_repair_adds_only_its_own_work_to_the_request(shop, autoloop, tmp_path, dropped, state):
    crew = Crew(tmp_path)
    crew.hire(autoloop)
    crew.coder.says(DONE, writes({"b.txt": "repaired"}))
    shop.configure(checks=["test"], review=False, repair={"agent": "coder", "approve": "always"})
    lower, upper = a_stack(shop, {"a.txt": "a", "secret.txt": "dropped"}, {"b.txt": "b"})
    if dropped:
        lower.force_push({"a.txt": "a"})
    broken = upper.head_sha
    upper.check("test", "failure")
    autoloop.settle()
    upper.comment("/autoloop answer 1", by="maintainer")
    autoloop.settle()
    assert upper.head_sha != broken

    lower.check("test")
    autoloop.wait(10)

    assert (lower.merged, shop.state(upper)) == (True, state)


def test_a_squash_that_leaves_conflicts_asks_for_a_rebase(shop):
    lower, upper = a_stack(shop, {"app.py": "price = 2\n"}, {"app.py": "price = 3\n"})
    lower.check("test")
    shop.autoloop.wait(10)

    assert (shop.state(upper), upper.base) == ("withdrawn", "main")
    assert "Rebase it, and add the label again" in shop.comment(upper)


def test_a_protected_base_makes_no_stack(shop):
    lower = shop.open(branch="develop")
    shop.repo.protect("develop")
    upper = shop.labelled(base="develop")
    lower.merge(by="maintainer")
    upper.check("test")

    assert (shop.state(upper), upper.base) == ("delivered", "develop")
