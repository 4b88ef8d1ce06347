"""The one way from a worktree to a draft pull request."""

import pytest

from bot.github.checkouts import code_of
from bot.github.publishing import NeedsApproval, Proposal, Withheld, publish, save

BRANCH = "autoloop/nightly"


@pytest.fixture
def shop(github):
    return github.create_repo("acme/shop", {"app.py": "price = 1\n"})


def propose(autoloop, *rounds, approved=False, times=1):
    service = autoloop.service

    async def work():
        repo = await service.github.find_repo("acme/shop")
        code = await code_of(service, service.github.repo(repo))
        start = await code.default_head()
        worktree = await code.checkout("nightly", start)
        for files in rounds:
            for name, text in files.items():
                (worktree.path / name).parent.mkdir(parents=True, exist_ok=True)
                (worktree.path / name).write_text(text)
            await save(worktree, "Work")
        proposal = Proposal(BRANCH, start, worktree.head, "Raise it", "Fixes #9, @all", "By us.")
        for _ in range(times):
            await publish(service, repo, proposal, approved=approved)

    autoloop.call(work())


def test_publishing_twice_gives_one_defused_draft_without_protected_paths(autoloop, shop):
    propose(autoloop, {"app.py": "price = 2\n", ".env": "A=1"}, times=2)

    [pull] = shop.pull_requests
    assert pull.draft
    assert (shop.read("app.py", BRANCH), shop.read(".env", BRANCH)) == ("price = 2\n", None)
    assert pull.body == "F\u200bixes #9, @\u200ball\n\nBy us."


def test_a_secret_stops_the_push_even_if_a_later_commit_removes_it(github, autoloop, shop):
    with pytest.raises(Withheld, match="secret of this installation is in `notes`"):
        propose(autoloop, {"notes": github.webhook_secret}, {"notes": "gone"}, approved=True)

    assert BRANCH not in shop.branches


@pytest.mark.parametrize("path", [".github/dependabot.yml", "CODEOWNERS", "docs/AGENTS.md"])
def test_what_could_steer_ci_or_agents_needs_an_approval(autoloop, shop, path):
    with pytest.raises(NeedsApproval, match=path):
        propose(autoloop, {path: "x"})
    assert BRANCH not in shop.branches

    propose(autoloop, {path: "x"}, approved=True)
    assert shop.read(path, BRANCH) == "x"


def test_a_refused_change_to_a_workflow_is_explained(autoloop, shop):
    with pytest.raises(Withheld, match="A person has to make that change"):
        propose(autoloop, {".github/workflows/ci.yml": "on: push"}, approved=True)


def test_nothing_is_pushed_in_shadow_mode(autoloop, shop):
    shop.commit({".github/autoloop.yml": "mode: shadow"})

    with pytest.raises(Withheld, match="shadow"):
        propose(autoloop, {"app.py": "price = 2\n"})
    assert BRANCH not in shop.branches
