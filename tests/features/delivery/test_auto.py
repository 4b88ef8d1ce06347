"""Rules that start a delivery unasked, from the webhook to the merge."""

import pytest
import yaml

from tests.features.delivery.shop import SETTINGS
from tests.features.missions.agents import DONE, Crew, writes
from tests.pipeline.delivery.bumps import commit_message, group, renovate, single

DEPENDABOT, RENOVATE = "dependabot[bot]", "renovate[bot]"
BUMPS = {
    "authors": ["dependabot", "renovate"],
    "updates": ["patch", "minor"],
    "only_paths": ["*.lock"],
}
DOCS = {"approved": True, "only_paths": ["docs/**"]}
PATCH = single("1.2.3", "1.2.4")


def set_rules(shop, **rules):
    shop.configure(auto=rules)
    shop.autoloop.wait(2)


def propose(shop, text=PATCH, by=DEPENDABOT, files=None, message=None, green=True):
    branch = f"bump-{len(shop.repo.issues)}"
    files = files or {f"{branch}.lock": "1\n"}
    shop.repo.commit(files, by=by, branch=branch, message=message or text[0])
    pull = shop.repo.open_pull_request(by=by, branch=branch, title=text[0], body=text[1])
    pull.check("test", "success" if green else "in_progress")
    shop.autoloop.settle()
    return pull


def story(shop, pull):
    return " ".join(fact["text"] for fact in shop.why(pull)["facts"])


def test_a_bump_goes_live_with_no_label_from_anybody(shop):
    shop.deploys(auto={"bumps": BUMPS})
    shop.autoloop.wait(2)
    pull = propose(shop, message=commit_message("1.2.3", "1.2.4", "patch"), green=False)
    assert (shop.state(pull), pull.labels) == ("waiting at checks", ["deliver"])
    assert "Asked by the rule `bumps` for" in shop.comment(pull)

    pull.check("test")
    assert shop.state(pull) == "waiting at deploy"
    shop.release(shop.repo.head)
    told = shop.why(pull)
    assert (told["proof"], told["rule"], pull.labels) == ("live", "bumps", ["delivered"])


def test_a_bump_is_in_the_merge_queue_only_while_its_rule_holds(shop):
    shop.repo.protect(checks=["test", "autoloop/deliver"], merge_queue=True)
    shop.deploys(auto={"bumps": BUMPS})
    shop.autoloop.wait(2)
    kept, major, unruled = (propose(shop) for _ in range(3))
    assert all(pull.queue_entry for pull in (kept, major, unruled))

    title, body = single("1.2.3", "2.0.0")
    major.edit(title=title, body=body)
    assert (shop.state(major), major.queue_entry) == ("withdrawn", None)

    kept.queue_entry.commit.check("test")
    kept.queue_entry.merge()
    assert shop.state(kept) == "waiting at deploy"
    shop.release(shop.repo.head)
    assert (shop.why(kept)["proof"], shop.why(kept)["rule"]) == ("live", "bumps")

    assert unruled.queue_entry
    shop.deploys()
    assert (shop.state(unruled), unruled.queue_entry) == ("withdrawn", None)
    assert (major.merged, unruled.merged, shop.merge_requests()) == (False, False, [])


def test_what_a_rule_leaves_gets_no_write_and_why_says_the_reason(shop):
    set_rules(shop, bumps=BUMPS)
    left = {
        "a major update": propose(shop, group(("a", "1.0.0", "1.0.1"), ("b", "0.1.0", "0.2.0"))),
        "`app.py`, which": propose(shop, files={"app.py": None, "app.lock": "price = 1\n"}),
        "no rule may change `.github/`": propose(shop, files={".github/a.lock": "1\n"}),
        # The description says less than the commit, which nobody can edit.
        "has a major": propose(shop, message=commit_message("1.2.3", "2.0.0")),
    }
    for reason, pull in left.items():
        assert (pull.merged, pull.labels, pull.comments) == (False, [], [])
        assert reason in story(shop, pull)

    major = left["a major update"]
    major.label("deliver", by="maintainer")
    assert (shop.state(major), shop.why(major)["rule"]) == ("delivered", None)


def test_a_file_counts_under_the_name_that_the_base_has_given_it_since(shop):
    owners = "".join(f"/part{number} @maintainer\n" for number in range(20))
    shop.repo.commit({"docs/CODEOWNERS": owners})
    set_rules(shop, docs=DOCS)
    files = {"docs/CODEOWNERS": f"{owners}* @writer\n"}
    pull = propose(shop, ("Explain", ""), by="writer", files=files)
    shop.repo.commit({"docs/CODEOWNERS": None, ".github/CODEOWNERS": owners})

    pull.review(by="maintainer")

    assert "it changes `.github/CODEOWNERS`" in story(shop, pull)
    assert not pull.merged


def test_renovates_new_commit_waits_for_its_description(shop):
    set_rules(shop, bumps=BUMPS)
    pull = propose(shop, renovate("`0.4.0` → `0.4.1`"), by=RENOVATE, green=False)
    shop.autoloop.wait(5)
    pull.force_push({"uv.lock": "0.5.0\n"})
    pull.check("test")
    assert "time to describe its new commit" in shop.why(pull)["reason"]

    shop.autoloop.wait(3)
    pull.edit(body=f"{pull.body}\nLooks harmless.", by="maintainer")
    assert "time to describe its new commit" in shop.why(pull)["reason"]

    pull.edit(body=renovate("`0.4.0` → `0.5.0`")[1])
    assert (shop.state(pull), pull.labels) == ("withdrawn", [])
    assert "a major update" in shop.comment(pull)

    pull.edit(body=renovate("`0.4.0` → `0.4.1`")[1], by="helper[bot]")
    assert "helper[bot], who can't write, has edited" in story(shop, pull)
    assert not pull.merged


def test_a_rebase_keeps_the_request_and_another_apps_push_ends_it(shop):
    set_rules(shop, bumps=BUMPS)
    rebased, touched = (propose(shop, green=False) for _ in range(2))
    rebased.force_push({"uv.lock": "2\n"})
    touched.push({"more.lock": "2\n"}, by="helper[bot]", author=DEPENDABOT)
    for pull in (rebased, touched):
        pull.check("test")
    shop.autoloop.wait(130)
    assert (shop.state(rebased), shop.state(touched)) == ("delivered", "withdrawn")
    assert "helper[bot], who is not in `deliver.trusted_apps`, pushed" in shop.comment(touched)


@pytest.mark.parametrize("how", ["label", "stop", "stop whose webhook is lost"])
def test_a_writer_ends_it_for_that_pull_request_for_good(shop, github, how):
    set_rules(shop, bumps={"authors": ["dependabot"]})
    pull = propose(shop, green=False)
    if how == "label":
        pull.unlabel("deliver", by="writer")
    elif how == "stop":
        pull.comment("/autoloop stop", by="writer")
    else:
        github.webhooks.drop("issue_comment")
        pull.comment("/autoloop stop", by="writer")
    for _ in range(2):
        shop.autoloop.wait(15)
        pull.force_push()
        pull.check("test")
    shop.autoloop.wait(15)
    assert (shop.state(pull), pull.labels, pull.merged) == ("withdrawn", [], False)


def test_an_approval_by_another_writer_delivers_that_head_only(shop):
    set_rules(shop, docs=DOCS)
    pull = propose(shop, ("Explain", ""), by="writer", files={"docs/a.md": "1\n"}, green=False)
    pull.review(by="stranger")
    shop.autoloop.settle()
    assert pull.labels == []

    pull.review(by="maintainer")
    assert shop.state(pull) == "waiting at checks"
    pull.push({"docs/a.md": "2\n"})
    pull.check("test")
    assert shop.state(pull) == "withdrawn"

    pull.review(by="maintainer")
    shop.autoloop.wait(15)
    assert shop.state(pull) == "delivered"


def test_an_approval_lasts_through_our_update_from_the_base(shop):
    set_rules(shop, docs=DOCS)
    shop.repo.protect(checks=["test"], strict=True)
    pull = propose(shop, ("Explain", ""), by="writer", files={"docs/a.md": "1\n"})
    approved = pull.head_sha
    shop.repo.commit()
    pull.review(by="maintainer")
    shop.autoloop.wait(5)
    assert pull.head_sha != approved
    pull.check("test")
    assert shop.state(pull) == "delivered"


def test_a_new_rule_leaves_what_was_open_until_its_next_push(shop):
    pull = propose(shop)
    shop.autoloop.wait(5)
    set_rules(shop, bumps={"authors": ["dependabot"]})
    assert "the last push is from before the rule was in force" in story(shop, pull)

    pull.force_push()
    pull.check("test")
    assert shop.state(pull) == "delivered"


def test_a_rule_of_the_owners_counts_its_pull_requests_for_a_day(shop, github):
    shared = {"deliver": {"auto": {"bumps": BUMPS | {"per_day": 1}}}}
    github.create_repo("acme/.github").commit({SETTINGS: yaml.safe_dump(shared)})
    shop.autoloop.wait(2)
    first, second = propose(shop), propose(shop)
    assert (first.merged, second.merged) == (True, False)
    assert "it has started 1 pull request in 24 hours" in story(shop, second)

    shop.autoloop.jump(24 * 3600)
    assert shop.state(second) == "delivered"


def test_a_failure_switches_the_rule_off_until_a_writer_answers(shop):
    shop.deploys(auto={"bumps": BUMPS})
    shop.autoloop.wait(2)
    broken = propose(shop)
    shop.repo.deploy(shop.repo.head, state="failure")
    assert shop.state(broken) == "failed at deploy"
    shop.release(shop.repo.commit())
    waiting = propose(shop)
    assert "went wrong, and it is switched off" in story(shop, waiting)

    assert "The rule `bumps` of acme/shop is switched off" in str(broken.app_comments)
    broken.comment("/autoloop answer 1", by="stranger")
    shop.autoloop.wait(15)
    assert not waiting.merged
    broken.comment("/autoloop answer 1", by="maintainer")
    shop.autoloop.wait(15)
    assert waiting.merged


@pytest.mark.parametrize("was_live", [False, True])
def test_a_revert_by_hand_switches_the_rule_off(shop, was_live):
    shop.deploys(auto={"bumps": BUMPS})
    shop.autoloop.wait(2)
    pull = propose(shop, files={"uv.lock": "1\n"})
    if was_live:
        shop.release(shop.repo.head)
    shop.release(shop.repo.commit({"uv.lock": None}, by="maintainer"))
    assert "The rule `bumps` is switched off" in story(shop, pull)
    assert not propose(shop).merged


def test_a_stop_counts_before_any_rule_holds(shop):
    set_rules(shop, docs=DOCS)
    pull = propose(shop, ("Explain", ""), by="writer", files={"docs/a.md": "1\n"})
    stop = pull.comment("/autoloop stop", by="writer")
    shop.autoloop.wait(5)
    pull.review(by="maintainer")
    assert "since writer stopped it" in story(shop, pull)
    assert (pull.merged, len(stop.reactions), pull.app_comments) == (False, 1, [])


def test_a_bump_is_repaired_with_a_writers_yes_and_keeps_its_request(shop, autoloop, tmp_path):
    crew = Crew(tmp_path)
    crew.hire(autoloop)
    crew.coder.says(DONE, writes({"more.lock": "repaired"}))
    repair = {"agent": "coder", "approve": "risky"}
    shop.configure(checks=["test"], review=False, repair=repair, auto={"bumps": BUMPS})
    autoloop.wait(2)
    pull = propose(shop, green=False)
    bumped = pull.head_sha
    pull.check("test", "failure")
    assert (shop.state(pull), pull.head_sha) == ("waiting at checks", bumped)

    pull.comment("/autoloop answer 1", by="maintainer")
    autoloop.settle()
    pull.check("test")
    assert (shop.state(pull), shop.repo.read("more.lock")) == ("delivered", "repaired")


def test_shadow_mode_says_what_a_rule_would_deliver(shop, autoloop):
    settings = {"mode": "shadow", "deliver": {"settle": 0, "auto": {"bumps": BUMPS}}}
    shop.repo.commit({SETTINGS: yaml.safe_dump(settings)})
    autoloop.wait(2)
    patch, major = propose(shop), propose(shop, single("1.2.3", "2.0.0"))
    assert (patch.merged, patch.labels, patch.comments) == (False, [], [])
    assert (shop.why(patch)["rule"], shop.why(major)["rule"]) == ("bumps", None)
    assert "would leave it, since it has a major update" in shop.why(major)["headline"]

    patch.merge(by="maintainer")
    assert "The rule `bumps` would ask for its delivery." in shop.why(patch)["headline"]
