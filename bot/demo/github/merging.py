"""Merges and updates pull requests, with real git commits."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.demo.github import commit_messages, diffs, pushes, rules
from bot.demo.github.closing import close_issues
from bot.demo.github.messages import Refusal

if TYPE_CHECKING:
    from bot.demo.github.app import Token
    from bot.demo.github.pulls import PullRequest

NOT_MERGEABLE = "Pull Request is not mergeable"


def mergeable_state(pull: PullRequest) -> str:
    """Compute `mergeable_state`.

    As on GitHub, this leaves a trial merge, which is on no branch, in `merge_commit_sha`.
    """
    git, ends = pull.repo.git, (pull.base_tip, pull.head_sha)
    tree = git.merge(*ends)
    if not tree:
        return "dirty"
    if ends not in pull.trial_merges:
        now = pull.world.clock.now()
        pull.trial_merges[ends] = git.commit_tree(tree, ends, "Trial merge", "GitHub", now)
    if pull.draft:
        return "draft"
    if rules.must_update(pull):
        return "behind"
    if rules.unmet(pull):
        return "blocked"
    return "clean" if pull.head.all_passed() else "unstable"


def check_rules(pull: PullRequest, method: str) -> None:
    """Refuse a direct merge that the repository forbids."""
    if method not in pull.repo.merge_methods:
        raise Refusal(405, f"{method.capitalize()} merges are not allowed on this repository.")
    if rules.has_queue(pull):
        raise Refusal(405, "Changes must be made through the merge queue")
    if rules.must_update(pull):
        raise Refusal(405, "Head branch is not up to date with the base branch.")
    if reason := rules.unmet(pull):
        raise Refusal(405, reason)


def check_state(pull: PullRequest) -> None:
    if pull.state != "open" or not pull.repo.git.merge(pull.base_tip, pull.head_sha):
        raise Refusal(405, NOT_MERGEABLE)
    if pull.draft:
        raise Refusal(405, "Pull Request is still a draft")


def check_workflows(pull: PullRequest, token: Token, incoming: str) -> None:
    """Refuse to merge a changed workflow file if the token lacks the `workflows` permission."""
    if token.may("workflows", "write"):
        return
    for change in diffs.changes(pull.repo.git, pull.fork_point, incoming):
        if change.path.startswith(".github/workflows/"):
            raise Refusal(
                403,
                f"refusing to allow a GitHub App to create or update workflow `{change.path}`"
                " without `workflows` permission",
            )


def build(
    pull: PullRequest, method: str, title: str | None = None, message: str | None = None
) -> str:
    """Create and return the commit that a merge would move the base branch to."""
    git, now = pull.repo.git, pull.world.clock.now()
    if method == "rebase":
        return _replay(pull, pull.base_tip)
    tree = git.merge(pull.base_tip, pull.head_sha)
    if not tree:
        raise Refusal(405, NOT_MERGEABLE)
    parents = [pull.base_tip] if method == "squash" else [pull.base_tip, pull.head_sha]
    usual_title, usual_body = commit_messages.default_message(pull, method)
    body = usual_body if message is None else message
    return git.commit_tree(tree, parents, f"{title or usual_title}\n\n{body}", pull.by, now)


def _replay(pull: PullRequest, onto: str) -> str:
    git, tip = pull.repo.git, onto
    for commit in pull.commits():
        if len(commit.parents) == 1:
            tree = git.merge(tip, commit.sha, base=commit.parents[0])
            if not tree:
                raise Refusal(405, "This branch can't be rebased")
            # A rebase on GitHub always makes new commits, even within the same second.
            at = max(pull.world.clock.now(), commit.time + 1)
            tip = git.commit_tree(tree, [tip], commit.message, commit.author, at)
    return tip


def merge(
    pull: PullRequest, by: str, method: str, title: str | None = None, message: str | None = None
) -> str:
    check_state(pull)
    return land(pull, build(pull, method, title, message), by, "pr_merge")


def land(pull: PullRequest, sha: str, by: str, kind: str) -> str:
    pull.base_sha, pull.merge_sha, pull.merged_by = pull.base_tip, sha, by
    pull.record("merged", by, commit_id=sha)
    pull.close(by=by)
    pushes.move(pull.repo, pull.base, sha, by, kind)
    pull.repo.start_push_workflows(pull.base)
    close_issues(pull, by)
    _restack(pull, by)
    return sha


def _restack(merged: PullRequest, by: str) -> None:
    """Rebase the next pull request of a GitHub stack onto the merged pull request's base."""
    for pull in merged.stack:
        if pull.state == "open" and pull.base == merged.branch:
            rebased = _replay(pull, merged.repo.branches[merged.base])
            pull.change_base(merged.base, by=by, event="automatic_base_change_succeeded")
            pushes.move(pull.head_repo, pull.branch, rebased, by)


def update_branch(pull: PullRequest, by: str) -> str:
    git = pull.repo.git
    if pull.state != "open" or pull.head_repo.id not in pull.world.repos:
        raise Refusal(422, "head ref does not exist")
    if pull.fork_point == pull.base_tip:
        raise Refusal(422, "There are no new commits on the base branch.")
    tree = git.merge(pull.base_tip, pull.head_sha)
    if not tree:
        raise Refusal(422, "merge conflict between base and head")
    message = f"Merge branch '{pull.base}' into {pull.branch}"
    sha = git.commit_tree(tree, [pull.head_sha, pull.base_tip], message, by, pull.world.clock.now())
    pushes.move(pull.head_repo, pull.branch, sha, by)
    return sha
