"""Trials of tokens, pushes and reads."""

from bot.admin.drill.outcomes import Differed, NotTried, eventually, expect
from bot.admin.drill.scratch import Scratch
from bot.features.delivery.pushes import read_pushes
from bot.github import models
from bot.github.protection import read_branch
from bot.github.reader import Cache, Reader, parse
from bot.github.transport import ApiRequest, Grant
from bot.workspace.git import GitError
from bot.workspace.mirror import Author, Mirror

_IDLE_WORKFLOW = """\
on: workflow_dispatch
jobs:
  nothing:
    runs-on: ubuntu-latest
    steps: [{run: "true"}]
"""


class _Verification(models.ApiModel):
    verified: bool
    reason: str = ""


class _NewCommit(models.ApiModel):
    verification: _Verification


async def narrow_token(scratch: Scratch) -> None:
    """A token for one repository reaches no other."""
    github, repo = scratch.api.github, scratch.api.repo
    grant = Grant(installation=repo.installation, repo=repo.id)
    reader = Reader(lambda request: github.send(request, grant), Cache(), "the drill")
    reached = await reader.pages("/installation/repositories", models.Numbered, "repositories")
    ids = [repository.id for repository in reached]
    expect(ids == [repo.id], f"The token lists {len(ids)} repositories.")


async def reading_token(scratch: Scratch) -> None:
    """A token for reading can't push."""
    remote = scratch.api.remote(scratch.repository, push=False)
    mirror = Mirror(scratch.mirror.folder, remote, Author())
    await _expect_refused_push(mirror, scratch.start, scratch.branch("read-only"), "403")


async def workflow_token(scratch: Scratch) -> None:
    """The token for an agent's work can't push a workflow."""
    files = {".github/workflows/autoloop-drill.yml": _IDLE_WORKFLOW}
    sha = await scratch.commit(scratch.start, files)
    branch = scratch.branch("workflow")
    await _expect_refused_push(scratch.mirror, sha, branch, "`workflows` permission")


async def _expect_refused_push(mirror: Mirror, sha: str, branch: str, cause: str) -> None:
    try:
        await mirror.push(sha, branch)
    except GitError as error:
        if cause not in str(error):
            raise NotTried(f"The push failed for another reason. {error}") from None
    else:
        raise Differed("GitHub took the push.")


async def pusher(scratch: Scratch) -> None:
    """GitHub's activity log names who pushed."""
    await scratch.push(scratch.start, "pushes")
    sha = await scratch.change(scratch.start, "pushes")
    end = models.BranchEnd(ref=await scratch.push(sha, "pushes"), sha=sha, repo=scratch.repository)

    async def find_pusher() -> str | None:
        pushes = await read_pushes(scratch.api, end)
        return next((p.by for p in pushes if (p.before, p.after) == (scratch.start, sha)), None)

    by = await eventually(find_pusher, Differed("The log does not show the push."))
    expect(by == await scratch.api.github.login(), f"The log names {by}.")


async def signature(scratch: Scratch) -> None:
    """GitHub signs a commit that the App makes through the API."""
    tree = await scratch.mirror.git.text("rev-parse", f"{scratch.start}^{{tree}}")
    body = {"message": "Try autoloop", "tree": tree, "parents": [scratch.start]}
    commit: _NewCommit = parse(await scratch.api.write("POST", "/git/commits", body), _NewCommit)
    expect(commit.verification.verified, f"GitHub calls it {commit.verification.reason}.")


async def conditional_read(scratch: Scratch) -> None:
    """Reading an unchanged thing again gives 304."""
    github, repo = scratch.api.github, scratch.api.repo
    path, grant = f"/repos/{repo.name}/commits/{scratch.start}", Grant(repo.installation)
    etag = (await github.send(ApiRequest("GET", path), grant)).headers.get("etag")
    expect(etag, "The answer has no ETag.")
    again = await github.send(ApiRequest("GET", path, headers={"If-None-Match": etag}), grant)
    expect(again.status_code == 304, f"GitHub answered {again.status_code}.")


async def protection(scratch: Scratch) -> None:
    """The default branch's protection and rulesets can be read."""
    await read_branch(scratch.api, scratch.repository, scratch.repository.default_branch)
