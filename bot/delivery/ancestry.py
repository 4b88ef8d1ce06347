"""From a version string to a commit, and whether one commit contains another."""

from bot.github.errors import Refused
from bot.github.repo_api import RepoApi
from bot.github.shapes import Sha, Shape
from bot.live.probe import NotShown, probe
from pipeline.delivery.observation import Sighting
from pipeline.delivery.verdicts import code, commit
from pipeline.settings import LiveSettings
from pipeline.versions import CommitId, parse_version

_DEEPEST_TAG = 5


class _Commit(Shape):
    sha: Sha
    type: str = "commit"


class _Pointer(Shape):
    object: _Commit


class _Comparison(Shape):
    status: str


async def contains(api: RepoApi, later: str, earlier: str) -> bool:
    if later == earlier:
        return True
    found = await api.find(f"/compare/{earlier}...{later}", _Comparison, per_page=1)
    return found is not None and found.status in ("ahead", "identical")


async def sight(api: RepoApi, live: LiveSettings, merge_sha: str | None = None) -> Sighting:
    """Probe the endpoint once."""
    shown = await probe(live, api.github.operator.private_hosts)
    if isinstance(shown, NotShown):
        return Sighting(shown.problem)
    said = f"shows {code(api.github.scrub(shown.value), 60)}"
    if (version := parse_version(shown.value)) is None:
        return Sighting(f"{said}, which names no one commit")
    if isinstance(version, CommitId):
        sha = await _commit(api, version.hex, merge_sha)
    else:
        sha = await _tagged(api, version.name)
    if sha is None:
        return Sighting(f"{said}, which is no commit or tag of this repository")
    said = f"shows {commit(sha)}" if sha.startswith(shown.value) else f"{said} ({commit(sha)})"
    return Sighting(said, sha, merge_sha is not None and await contains(api, sha, merge_sha))


async def _commit(api: RepoApi, digits: str, merge_sha: str | None) -> str | None:
    if digits == merge_sha:
        return digits
    try:
        found = await api.get(f"/commits/{digits}", _Commit, per_page=1)
    except Refused as refusal:
        if refusal.status in (404, 422):
            return None
        raise
    # This route also resolves branches, and one may be named like a commit.
    return found.sha if found.sha.startswith(digits) else None


async def _tagged(api: RepoApi, name: str) -> str | None:
    found = await api.find(f"/git/ref/tags/{name}", _Pointer)
    for _ in range(_DEEPEST_TAG):
        if found is None or found.object.type != "tag":
            break
        found = await api.find(f"/git/tags/{found.object.sha}", _Pointer)
    return found.object.sha if found and found.object.type == "commit" else None
