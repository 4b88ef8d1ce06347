"""Takes an agent's worktree to a draft pull request. All pushes of agents' work go through here.

`save` commits the worktree, and `preview` words that commit for a person who has to approve it.
`publish` takes the commit as a `Proposal`, examines it for secrets and protected paths, pushes it
and opens the pull request. `pipeline.push_approval` says whether an approval is needed first.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.approval_text import REDACTION_WARNING
from bot.context.context import Context
from bot.features.pull_requests.checkouts import code_of
from bot.features.pull_requests.pushing import (
    Announce,
    Destination,
    WorkflowsRefused,
    workflows_changed,
)
from bot.github import models
from bot.github.defuse import break_commit_markers, defuse, defuse_line
from bot.github.errors import Denied
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import settings_of
from bot.invisible import spell_out
from bot.runtime.effects import Cancelled
from bot.secrets import Scrubber
from bot.workspace import base_merges, diffs, merges
from bot.workspace.checkpoints import SavedCheckpoint, checkpoint
from bot.workspace.git import Conflict, readable
from bot.workspace.leaks import find_leaks
from bot.workspace.mirror import BranchMoved, Mirror
from bot.workspace.worktrees import Worktree
from pipeline.guard.paths import is_protected, needs_approval_to_push
from pipeline.places import Repo

_LONGEST_DIFF = 40_000
_PATHS_NAMED = 20
_INVISIBLE_WARNING = "**The change holds invisible characters, which are shown as escapes.**"


class Withheld(Cancelled):
    """Nothing was pushed, and trying again won't change that."""


class NeedsApproval(Withheld):
    """The change could steer CI, reviews or agents, and has not been approved.

    The caller should show a person the change's `preview`, and ask for an approval.
    """


class Behind(Withheld):
    """The new branch can't start where the work did. Replay the work on `head`, and publish that.

    Either a workflow has changed on the default branch, or commits were removed from it.
    """

    def __init__(self, cause: str, head: str) -> None:
        super().__init__(cause)
        self.head = head
        self.collision = f"{cause} The work has to start afresh, as it collides with new commits in"


@dataclass(frozen=True)
class Proposal:
    """A commit to push, and the words of its pull request."""

    branch: str
    """The name is derived from the work, so that a second try finds the branch of the first."""
    since: str
    """A commit that GitHub has. All that `sha` adds to it is examined."""
    sha: str
    title: str
    body: str
    """The title and the body may be an agent's, and are defused before they are posted."""
    footer: str = ""
    """autoloop's own words, which may close an issue."""
    continues: bool = False
    """Whether `since` is the branch's latest commit. The push is then refused if it no longer is.

    A plain push would bring back the commits that a person has force-pushed off the branch.
    """


@dataclass(frozen=True)
class Publication:
    pull: models.PullRequest
    signed: dict[str, str]
    """If GitHub had to sign the commits, maps each original commit's id to its signed copy's."""


@dataclass(frozen=True)
class Preview:
    steers: bool
    """Whether the change could steer CI, reviews or agents, and so needs an approval."""
    markdown: str
    """The changed paths, then the diff. The text is not defused yet."""


async def save(worktree: Worktree, message: str) -> SavedCheckpoint:
    """Commit the worktree without its protected paths. `message` must be autoloop's own."""
    return await checkpoint(worktree, message, is_protected)


async def preview(mirror: Mirror, since: str, sha: str) -> Preview:
    """Describe the commits after `since` for an approver, and name all that can't be shown."""
    paths = await mirror.changed_paths(since, sha)
    steering = [path for path in paths if needs_approval_to_push(path)]
    passing = sorted(await mirror.touched_paths(since, sha) - set(paths))
    patches = await diffs.patches(mirror.git, *await mirror.merge_ends(since, sha), _LONGEST_DIFF)
    diff = "".join(patch.text for patch in patches).replace("\r\n", "\n")
    unshown = [readable(patch.change.path) for patch in patches if patch.gap]
    cut = any(patch.gap == "cut" for patch in patches)
    parts = (
        f"**Could steer CI, reviews or agents:** {named(steering)}" if steering else "",
        f"**Changes:** {named(paths) or 'nothing'}",
        f"**Only in the commits on the way, and changed back:** {named(passing)}"
        if passing
        else "",
        f"**Not shown, or only in part:** {named(unshown)}" if unshown else "",
        _INVISIBLE_WARNING if spell_out(diff) != diff else "",
        fenced(diff, "diff") if diff else "",
        "**The diff is too long to show in full.**" if cut else "",
    )
    markdown = "\n\n".join(filter(None, parts))
    # The final text decides, since spelling a character out can complete the shape of a secret.
    if Scrubber([]).scrub(markdown) != markdown:
        markdown = f"{REDACTION_WARNING}\n\n{markdown}"
    return Preview(bool(steering), markdown)


async def leak_in(context: Context, mirror: Mirror, since: str, sha: str) -> str | None:
    """Return a message that says where these commits hold one of our secrets, or None."""
    leaks = await find_leaks(mirror, since, sha, context.secrets())
    places = dict.fromkeys(leak.path or "a commit's message or a file's name" for leak in leaks)
    if not places:
        return None
    return f"A secret of this installation is in {named(list(places))}, so nothing is pushed."


async def publish(
    context: Context,
    repo: Repo,
    proposal: Proposal,
    *,
    approved: bool,
    announce: Announce | None = None,
) -> models.PullRequest:
    """Like `publish_exactly`, but replays a change that is `Behind` the default branch.

    This is for work whose checks nobody has reported, since they would not hold for the new commit.
    """
    destination = await destination_of(context, repo, proposal.branch, announce)
    mirror = destination.code.mirror
    try:
        return (await publish_exactly(destination, proposal, approved=approved)).pull
    except Behind as behind:
        since, sha = behind.head, await _replay(mirror, proposal, behind)
        if announce:
            await announce(sha)
    except BranchMoved:
        # An earlier try may have pushed such a replay.
        since = sha = await mirror.fetch_branch(proposal.branch)
        pushed = await mirror.diff_id(await destination.code.default_head(), sha)
        if pushed != await mirror.diff_id(proposal.since, proposal.sha):
            raise
    replayed = replace(proposal, since=since, sha=sha)
    return (await publish_exactly(destination, replayed, approved=approved)).pull


async def destination_of(
    context: Context, repo: Repo, branch: str, announce: Announce | None = None
) -> Destination:
    """Return where an agent's work goes. Raises `Withheld` unless the repository's mode is `on`."""
    assert context.github
    api = context.github.repo(repo)
    if (settings := await settings_of(api)).mode != "on":
        raise Withheld(f"`.github/autoloop.yml` has `mode: {settings.mode}`, so nothing is pushed.")
    code = await code_of(context, api)
    return Destination(code, branch, code.repository.default_branch, announce=announce)


async def publish_exactly(
    destination: Destination, proposal: Proposal, *, approved: bool
) -> Publication:
    """Push this very commit, and open a draft unless the branch has a pull request already.

    It is safe to repeat. If the branch's pull request is closed, nothing is pushed. Raises
    `Withheld`, or `BranchMoved` if somebody else has pushed there. The caller decides by
    `why_approval_is_needed` whether to ask for an approval.
    """
    code = destination.code
    pull = await pull_request_of(code.api, proposal.branch)
    if pull and pull.state != "open":
        return Publication(pull, {})
    if not pull:
        await _refuse_removed_commits(destination, proposal.since)
    signed = await push_exactly(destination, proposal, approved=approved)
    return Publication(pull or await _open_draft(destination, proposal), signed)


async def push_exactly(
    destination: Destination, proposal: Proposal, *, approved: bool
) -> dict[str, str]:
    """Examine and push this very commit, and return the ids of the signed copies, if any."""
    code = destination.code
    # What a merge brings from the base is on GitHub already, and is no work of the agent's.
    since, sha = await base_merges.own_work(code.mirror, proposal.since, proposal.sha)
    own_work = replace(proposal, since=since, sha=sha)
    await _examine(code.service, code.mirror, own_work, approved)
    try:
        expected = proposal.since if proposal.continues else None
        return await destination.push(proposal.since, proposal.sha, expected)
    except WorkflowsRefused as refusal:
        raise await _explain(destination, own_work, refusal) from None


async def pull_request_of(api: RepoApi, branch: str) -> models.PullRequest | None:
    """Return the latest pull request from this branch of the repository itself, not of a fork."""
    head = f"{api.repo.name.partition('/')[0]}:{branch}"
    pulls = await api.pages("/pulls", models.PullRequest, head=head, state="all")
    return next(
        (pull for pull in pulls if pull.head.repo and pull.head.repo.id == api.repo.id), None
    )


def fenced(code: str, language: str = "") -> str:
    """Return the text as a code block.

    Invisible characters are spelled out, so that nobody approves a character that they can't see.
    """
    code = spell_out(code)
    fence = "`" * max([2, *map(len, re.findall("`+", code))]) + "`"
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def named(paths: Sequence[str]) -> str:
    """Return the first paths as a list in inline code, and say how many more there are."""
    names = (" ".join(spell_out(path).replace("`", "'").split()) for path in paths[:_PATHS_NAMED])
    more = len(paths) - _PATHS_NAMED
    return ", ".join(f"`{name}`" for name in names) + (f" and {more} more" if more > 0 else "")


async def _examine(context: Context, mirror: Mirror, proposal: Proposal, approved: bool) -> None:
    """Raise `Withheld` if the commits may not be pushed.

    This is the last check before a push, and does not rely on what the caller has judged.
    """
    if leak := await leak_in(context, mirror, proposal.since, proposal.sha):
        raise Withheld(leak)
    paths = await mirror.changed_paths(proposal.since, proposal.sha)
    if protected := [path for path in paths if is_protected(path)]:
        raise Withheld(f"Protected paths have changed, so nothing is pushed: {named(protected)}.")
    if not approved and (steering := [path for path in paths if needs_approval_to_push(path)]):
        raise NeedsApproval(f"A change to {named(steering)} needs a person's approval.")


async def _refuse_removed_commits(destination: Destination, since: str) -> None:
    """Raise `Behind` if a new branch would bring back commits that the default branch has lost."""
    head = await destination.code.default_head()
    removed = await destination.code.mirror.git.text("rev-list", "-1", f"{head}..{since}")
    if removed and not await destination.tip():
        raise Behind(f"Commits were removed from `{destination.base}` since the work began.", head)


async def _explain(
    destination: Destination, proposal: Proposal, refusal: WorkflowsRefused
) -> Withheld:
    """Tell a change to a workflow from a branch that is only behind. GitHub refuses both alike."""
    mirror, base = destination.code.mirror, destination.base
    if await workflows_changed(mirror, proposal.since, proposal.sha):
        return Withheld(
            "GitHub refused the push: autoloop's token may not change `.github/workflows`. "
            "A person has to make that change."
        )
    head = await destination.code.default_head()
    if not await workflows_changed(mirror, proposal.since, head):
        return Withheld(f"GitHub refused the push, though it changes no workflow: {refusal}")
    cause = f"A workflow changed on `{base}`, and GitHub refuses a branch that is behind on it."
    if await destination.tip():
        return Withheld(f"{cause} Update `{proposal.branch}` from `{base}`, then try again.")
    return Behind(cause, head)


async def _replay(mirror: Mirror, proposal: Proposal, behind: Behind) -> str:
    try:
        tree = await merges.carry_over(
            mirror.git, proposal.since, proposal.sha, behind.head, behind.collision
        )
    except Conflict as conflict:
        raise Withheld(str(conflict)) from None
    message = await mirror.git.text("log", "-1", "--format=%B", proposal.sha)
    return await merges.commit(mirror.git, tree, behind.head, message)


async def _open_draft(destination: Destination, proposal: Proposal) -> models.PullRequest:
    api = destination.code.api
    description = break_commit_markers(defuse(proposal.body, 20_000))
    fields = {
        "title": break_commit_markers(defuse_line(proposal.title, 200)),
        "body": f"{description}\n\n{proposal.footer}".strip(),
        "head": proposal.branch,
        "base": destination.base,
    }
    try:
        response = await api.write("POST", "/pulls", {**fields, "draft": True})
    except Denied as refusal:
        # Some plans have no drafts in private repositories.
        if "draft pull requests are not supported" not in refusal.message.lower():
            raise
        response = await api.write("POST", "/pulls", fields)
    return models.PullRequest.model_validate_json(response.content)
