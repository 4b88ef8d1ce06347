"""The backend of a mission on somebody's pull request, which adds commits to its branch."""

from dataclasses import dataclass, replace

from bot.features.missions.github_backend import GitHubBackend, closing_of
from bot.features.pull_requests import drafts
from bot.github import models
from bot.github.line_comments import LineComment
from kernel.text import TextBuffer
from pipeline.comments.records import IssueText
from pipeline.mission.state import Ground
from pipeline.mission.steps import MissionEnded

_COMMENTS_READ = 300


@dataclass(frozen=True)
class PullBackend(GitHubBackend):
    pull: models.PullRequest
    """The pull request as it is now. `issue` names the same one."""

    @property
    def _branch(self) -> str:
        return self.pull.head.ref

    async def ground(self, texts: TextBuffer) -> Ground:
        """Read the branch's head, the description, and the comments of the author and writers."""
        pull, start = self.pull, await self.mirror.fetch_branch(self._branch)
        text = IssueText(pull.user.login, texts.put(pull.title), texts.put(pull.body or ""))
        return replace(await self._ground_at(start, pull.user.login, texts), pull_text=text)

    async def review_comments(self) -> list[dict[str, object]]:
        """Return what writers and autoloop's reviewer had said on lines by the latest request."""
        api, asked_at = self.code.api, self.mission.latest.at
        path = f"/pulls/{self.pull.number}/comments"
        listed = await api.pages(path, LineComment, most=_COMMENTS_READ)
        people = {comment.user.login for comment in listed}
        trusted = {
            await api.github.login(),
            *[each for each in people if await api.can_write(each)],
        }
        asked = {remark.id for remark in self.mission.instructions}
        return [
            comment.described
            for comment in listed
            if comment.user.login in trusted
            and (comment.updated_at <= asked_at or comment.id in asked)
        ]

    async def over(self) -> MissionEnded | None:
        if self.pull.state != "open":
            return MissionEnded(closing_of(self.pull))
        if self.mission.ground or self.mission.repair:
            return None
        refusal = await self.why_no_push()
        return MissionEnded(refusal) if refusal else None

    async def _withdraw(self, tip: str, head: str) -> MissionEnded:
        await self._push(tip, head, approved=True)
        return MissionEnded("It was taken back.")

    async def _push(self, since: str, sha: str, approved: bool) -> drafts.Publication:
        if self.pull.state != "open":
            return drafts.Publication(self.pull, {})
        destination = replace(await self._destination(), base=self.pull.base.ref)
        proposal = drafts.Proposal(
            branch=self._branch, since=since, sha=sha, title="", body="", continues=True
        )
        signed = await drafts.push_exactly(destination, proposal, approved=approved)
        return drafts.Publication(self.pull, signed)
