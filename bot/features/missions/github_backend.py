"""The backend of a mission on an issue. Its branch only moves forward, so no commit is lost."""

import asyncio
from dataclasses import dataclass

from bot.context.context import Context
from bot.features.missions import commits
from bot.features.missions.criteria_text import criteria_section, with_section
from bot.features.missions.views import mission_view
from bot.features.pull_requests import branches, drafts
from bot.features.pull_requests.checkouts import Code
from bot.features.pull_requests.pushing import Destination
from bot.github import models
from bot.runtime.effects import Cancelled
from bot.workspace.mirror import BranchMoved, Mirror
from bot.workspace.worktrees import Worktree
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline.mission.repairing import announcement
from pipeline.mission.state import Checkpoint, Ground, Mission, Remark
from pipeline.mission.steps import AnyResult, MissionEnded, Overtaken, Published, Undone
from pipeline.places import Item, deliveries_stream
from pipeline.repairs import MISSION_BRANCH

BRANCH = MISSION_BRANCH
_COMMENTS_READ = 1000


def branch_of(mission: Mission, issue: Item) -> str:
    return f"autoloop/issue-{issue.number}-{mission.number}"


def closing_of(pull: models.PullRequest) -> str:
    """Return the sentence that says how a pull request was closed."""
    return f"#{pull.number} was {'merged' if pull.merged_at else 'closed'}."


@dataclass(frozen=True)
class GitHubBackend:
    service: Context
    it: Mission
    issue: Item
    code: Code

    @property
    def mission(self) -> Mission:
        return self.it

    @property
    def mirror(self) -> Mirror:
        return self.code.mirror

    @property
    def _branch(self) -> str:
        return branch_of(self.mission, self.issue)

    async def checkout(self, key: str, sha: str) -> Worktree:
        return await self.code.checkout(key, sha)

    async def trunk(self) -> str:
        return await self.code.default_head()

    async def ground(self, texts: TextBuffer) -> Ground:
        """Read the default branch's head, and the comments of the issue's author and of writers."""
        assert self.mission.first.issue
        return await self._ground_at(await self.trunk(), self.mission.first.issue.author, texts)

    async def _ground_at(self, start: str, author: str, texts: TextBuffer) -> Ground:
        """Read the comments of the author and of writers.

        Anybody else's comment is left out, since it could steer work that is pushed with no
        approval.
        """
        api, request = self.code.api, self.mission.first
        path = f"/issues/{self.issue.number}/comments"
        listed = await api.pages(path, models.IssueComment, most=_COMMENTS_READ)
        comments = [
            comment
            for comment in listed
            if comment.updated_at <= request.at and not comment.user.is_bot
        ]
        people = {author, *(comment.user.login for comment in comments)}
        writers = {login for login in people if await api.can_write(login)}
        remarks = tuple(
            Remark(comment.user.login, texts.put(comment.body))
            for comment in comments
            if comment.user.login in {author, *writers}
        )
        return Ground(start=start, author_writes=author in writers, comments=remarks)

    async def over(self) -> MissionEnded | None:
        issue = await self.code.api.get(f"/issues/{self.issue.number}", models.Issue)
        if ended := await self._pull_request_closed():
            return ended
        return None if issue.state == "open" else MissionEnded("The issue is closed.")

    async def why_no_push(self) -> str | None:
        if not (self.mission.repair or self.mission.is_guest):
            return None
        pull = await self._read_pull_request()
        if pull is None or pull.state != "open":
            return None  # The mission ends over that.
        return await branches.why_no_push(self.code.api, self.code.repository, pull)

    async def base_tip(self) -> str | None:
        pull = await self._read_pull_request()
        return await self.mirror.fetch_branch(pull.base.ref) if pull else None

    async def catch_up(self) -> tuple[str, str]:
        mission = self.mission
        if not mission.pull:
            return mission.base, mission.head
        tip = await self.mirror.fetch_branch(self._branch)
        if tip == mission.base:
            return mission.base, mission.head
        unpublished = (checkpoint for checkpoint in mission.checkpoints if not checkpoint.published)
        return tip, await commits.replay(self.mirror, unpublished, tip)

    async def publish(self) -> AnyResult:
        mission = self.mission
        try:
            publication = await self._push(
                mission.base, mission.head, mission.consents.get(mission.head, False)
            )
        except drafts.Behind as behind:
            return await self._replay(behind)
        except BranchMoved as moved:
            if mission.pull:
                return Overtaken()
            raise Cancelled(str(moved)) from None
        pull = publication.pull
        if pull.state != "open":
            return MissionEnded(closing_of(pull))
        return Published(mission.head, Item(self.issue.repo, pull.number), publication.signed)

    async def undo(self, checkpoint: int) -> AnyResult:
        mission = self.mission
        if ended := await self._pull_request_closed():
            return ended
        kept = mission.checkpoints[:checkpoint]
        pushed = tuple(later for later in mission.checkpoints[checkpoint:] if later.published)
        if not pushed and not kept:
            return MissionEnded("It was taken back.")
        if not pushed:
            head = await commits.replay(
                self.mirror, (earlier for earlier in kept if not earlier.published), mission.base
            )
            return Undone(checkpoint, base=mission.base, head=head, checkpoints=kept)
        tip = await self.mirror.fetch_branch(self._branch)
        what = f"what followed checkpoint {checkpoint}" if kept else "the work"
        message = f"Take back {what} of #{self.issue.number}"
        head = await commits.revert(self.mirror, pushed, tip, message)
        if not kept:
            return await self._withdraw(tip, head)
        checkpoints = kept + pushed
        if head != tip:
            revert = Checkpoint(
                number=len(checkpoints) + 1,
                round=mission.round,
                parent=tip,
                sha=head,
                approval_recorded=True,
            )
            checkpoints = (*checkpoints, revert)
        return Undone(checkpoint, base=tip, head=head, checkpoints=checkpoints)

    async def _replay(self, behind: drafts.Behind) -> Overtaken:
        """Move the work to the default branch's head, where it is verified again."""
        mission, mirror = self.mission, self.mirror
        copies = await commits.replayed(mirror, mission.checkpoints, behind.head, behind.collision)
        before = await mirror.diff_id(mission.base, mission.head)
        after = await mirror.diff_id(behind.head, copies[-1].sha)
        return Overtaken(checkpoints=copies, same_change=before == after)

    async def _withdraw(self, tip: str, head: str) -> MissionEnded:
        """Push the revert of all work, and close the pull request unless people's changes remain.

        The push counts as approved, since a person asked for it and it holds nothing of the
        agent's.
        """
        pull = (await self._push(tip, head, approved=True)).pull
        fork_point = await self.mirror.merge_base(await self.trunk(), head)
        if await self.mirror.changed_paths(fork_point, head):
            return MissionEnded(
                f"It was taken back. #{pull.number} stays open for people's commits."
            )
        await self.code.api.write("PATCH", f"/pulls/{pull.number}", {"state": "closed"})
        return MissionEnded(f"It was taken back, and #{pull.number} is closed.")

    async def _pull_request_closed(self) -> MissionEnded | None:
        pull = await self._read_pull_request()
        return MissionEnded(closing_of(pull)) if pull and pull.state != "open" else None

    async def _read_pull_request(self) -> models.PullRequest | None:
        if self.mission.pull is None:
            return None
        return await self.code.api.get(f"/pulls/{self.mission.pull.number}", models.PullRequest)

    async def _destination(self) -> Destination:
        announce = self._announce_signed_repair if self.mission.repair else None
        return await drafts.destination_of(self.service, self.issue.repo, self._branch, announce)

    async def _announce_signed_repair(self, sha: str) -> None:
        message = Message(deliveries_stream(self.issue.repo.id), announcement(self.mission, sha))
        await self.service.submit([message], "the signing of a repair")

    async def _push(self, since: str, sha: str, approved: bool) -> drafts.Publication:
        mission, number, read = self.mission, self.issue.number, self.service.store.text
        title, body = f"Work on #{number}", ""
        if mission.change:
            title = await asyncio.to_thread(read, mission.change.title)
            body = await asyncio.to_thread(read, mission.change.body or "")
        criteria = criteria_section(await asyncio.to_thread(mission_view, mission, read))
        footer = (
            f"{criteria}\n\nCloses #{number}, where the work's progress is shown.\n\n"
            f"The agent `{mission.settings.agent}` wrote this, "
            f"at the request of {mission.first.by}. "
            "A review, or a comment with `/autoloop fix` and what to do, starts another round."
        )
        proposal = drafts.Proposal(
            branch=self._branch,
            since=since,
            sha=sha,
            title=title,
            body=body,
            footer=footer.strip(),
            continues=mission.pull is not None,
        )
        destination = await self._destination()
        publication = await drafts.publish_exactly(destination, proposal, approved=approved)
        if mission.pull and sha == mission.head and (pull := await self._read_pull_request()):
            # It is read again after the push, so that no edit of a person's is written over.
            renewed = with_section(pull.body or "", criteria)
            if pull.state == "open" and renewed != (pull.body or ""):
                await self.code.api.write("PATCH", f"/pulls/{pull.number}", {"body": renewed})
        return publication
