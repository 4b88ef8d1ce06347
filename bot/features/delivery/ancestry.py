"""Resolves a version string to a commit, and asks GitHub whether one commit contains another."""

from collections.abc import Collection
from dataclasses import replace
from hashlib import sha256
from urllib.parse import quote

from bot.features.delivery.live.credentials import NO_CREDENTIALS, Credentials
from bot.features.delivery.live.probe import NotShown, Shown, probe
from bot.github.errors import Refused
from bot.github.models import ApiModel, Sha
from bot.github.repo_api import RepoApi
from pipeline.delivery.deploy_observation import CONTAINING as CONTAINING
from pipeline.delivery.deploy_observation import VersionObservation
from pipeline.delivery.verdicts import code, commit, names
from pipeline.settings import LiveSettings
from pipeline.versions import CommitId, readings

_DEEPEST_TAG = 5


class _Commit(ApiModel):
    sha: Sha
    type: str = "commit"


class _Pointer(ApiModel):
    object: _Commit


class _Comparison(ApiModel):
    status: str


async def contains(api: RepoApi, later: str, earlier: str) -> bool:
    return await relation(api, later, earlier) in CONTAINING


async def relation(api: RepoApi, later: str, earlier: str) -> str:
    """Say how `later` stands to `earlier`: `identical`, `ahead`, `behind` or `diverged`.

    Commits that share no history are `unrelated`.
    """
    if later == earlier:
        return "identical"
    # Only the first page carries the patches, of up to 300 files. Every page has the status.
    found = await api.find(f"/compare/{earlier}...{later}", _Comparison, per_page=1, page=2)
    return found.status if found else "unrelated"


async def branch_tip(api: RepoApi, branch: str) -> str | None:
    found = await api.find(f"/git/ref/heads/{quote(branch)}", _Pointer)
    return found.object.sha if found else None


async def observe_version(
    api: RepoApi,
    live: LiveSettings,
    merge_sha: str | None = None,
    credentials: Credentials = NO_CREDENTIALS,
) -> VersionObservation:
    """Probe the version endpoint once, and find the commit that its answer names."""
    answer = await ask_endpoint(api, live, credentials)
    observation = await resolve_answer(api, answer, [merge_sha] if merge_sha else [])
    if observation.commit is None or merge_sha is None:
        return observation
    return replace(observation, has_merge=await contains(api, observation.commit, merge_sha))


async def ask_endpoint(
    api: RepoApi, live: LiveSettings, credentials: Credentials
) -> Shown | NotShown:
    return await probe(live, api.github.operator.private_hosts, credentials)


def describe_answer(api: RepoApi, answer: Shown | NotShown) -> VersionObservation:
    """Return what an answer tells without asking GitHub, which is all but its commit."""
    if isinstance(answer, NotShown):
        return VersionObservation(answer.problem + _unmet(answer), bad=answer.bad)
    return VersionObservation(
        said=f"shows {code(api.github.scrub(answer.value), 60)}",
        bad=answer.unmet is not None,
        digest=sha256(answer.value.encode()).hexdigest(),
    )


async def resolve_answer(
    api: RepoApi, answer: Shown | NotShown, known: Collection[str]
) -> VersionObservation:
    """Find the commit that an answer names. The full id of a `known` one needs no request."""
    observation = describe_answer(api, answer)
    if isinstance(answer, NotShown):
        return observation
    said, sha = await _resolve(api, answer.value, observation.said, known)
    return replace(observation, said=said + _unmet(answer), commit=sha)


def _unmet(answer: Shown | NotShown) -> str:
    return f", and {code(answer.unmet)} is not as `live.require` wants it" if answer.unmet else ""


async def _resolve(
    api: RepoApi, value: str, said: str, known: Collection[str]
) -> tuple[str, str | None]:
    """Return the answer in words, and the one commit that it names."""
    if not (versions := readings(value)):
        return f"{said}, which names no one commit", None
    resolved = [
        await _commit(api, version.hex, known)
        if isinstance(version, CommitId)
        else await tagged_commit(api, version.name)
        for version in versions
    ]
    commits = {sha for sha in resolved if sha}
    if len(commits) > 1:
        both = names([sha[:7] for sha in commits])
        return f"{said}, which fits {both}, so it can't be told which is running", None
    if not commits:
        return f"{said}, which is no commit or tag of this repository", None
    [sha] = commits
    return (f"shows {commit(sha)}" if sha.startswith(value) else f"{said} ({commit(sha)})"), sha


async def _commit(api: RepoApi, digits: str, known: Collection[str]) -> str | None:
    """Return the full id of the commit whose id begins with `digits`, if there is one."""
    if digits in known:
        return digits
    try:
        found = await api.get(f"/commits/{digits}", _Commit, per_page=1)
    except Refused as refusal:
        if refusal.status in (404, 422):
            return None
        raise
    # This route also resolves branches, and one may be named like a commit.
    return found.sha if found.sha.startswith(digits) else None


async def tagged_commit(api: RepoApi, name: str) -> str | None:
    """Return the commit that a tag points to, following annotated tags."""
    found = await api.find(f"/git/ref/tags/{quote(name, safe='/+@')}", _Pointer)
    for _ in range(_DEEPEST_TAG):
        if found is None or found.object.type != "tag":
            break
        found = await api.find(f"/git/tags/{found.object.sha}", _Pointer)
    return found.object.sha if found and found.object.type == "commit" else None
