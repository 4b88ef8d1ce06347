"""A review of a pull request, and its comments on lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bot.demo.github import diffs
from bot.demo.github.clock import stamp
from bot.demo.github.issues import check_body
from bot.demo.github.messages import Json, Refusal
from bot.demo.github.review_threads import ReviewThread
from bot.demo.github.world import atomic

if TYPE_CHECKING:
    from bot.demo.github.pulls import PullRequest


def _unprocessable(reason: str) -> Refusal:
    return Refusal(422, "Unprocessable Entity", [reason])


class Review:
    def __init__(
        self, pull: PullRequest, by: str, state: str, body: str, sha: str, comments: Sequence[Json]
    ) -> None:
        if by == pull.by and state != "COMMENTED":
            raise _unprocessable("Can not approve or request changes on your own pull request")
        check_body("PullRequestReview", body, may_be_blank=True)
        self.world, self.pull, self.by = pull.world, pull, by
        self.state, self.body, self.sha = state, body, sha
        self.id = self.world.next_id()
        self.at = pull.updated_at = self.world.clock.now()
        self.comments = [self._place(comment) for comment in comments]
        self.threads = [ReviewThread(pull, comment) for comment in self.comments]
        pull.reviews.append(self)
        # Both are keyed by the node id of the review or of one of its line comments.
        self.last_edits: dict[str, tuple[str, int]] = {}  # Who and when.
        self.reactions: defaultdict[str, list[str]] = defaultdict(list)
        self._announce("submitted", by)
        self._announce("edited", by, changes={})  # GitHub sends this too, with nothing edited.
        for comment in self.comments:
            self._announce_comment("created", comment, by)

    @property
    def unresolved(self) -> bool:
        return not all(thread.resolved for thread in self.threads)

    @atomic
    def edit(self, body: str, *, by: str) -> None:
        changes = {"body": {"from": self.body}}
        self.body = body
        self._note_edit(f"PRR_{self.id}", by)
        self._announce("edited", by, changes=changes)

    @atomic
    def edit_comment(self, index: int, body: str, *, by: str) -> None:
        comment = self.comments[index]
        changes = {"body": {"from": comment["body"]}}
        comment |= {"body": body, "updated_at": stamp(self._note_edit(comment["node_id"], by))}
        self._announce_comment("edited", comment, by, changes=changes)

    def _note_edit(self, node_id: str, by: str) -> int:
        """Stamp an edit later than the review, or a test's instant edit would go unnoticed."""
        at = max(self.world.clock.now(), self.at + 1)
        self.last_edits[node_id] = by, at
        return at

    @atomic
    def dismiss(self, *, by: str) -> None:
        dismissed = {"state": self.state.lower(), "review_id": self.id, "dismissal_message": None}
        self.state = "DISMISSED"
        self.pull.record("review_dismissed", by, dismissed_review=dismissed)
        self._announce("dismissed", by)

    @atomic
    def resolve_threads(self, *, by: str) -> None:
        for thread in self.threads:
            thread.resolve(by=by)

    def _place(self, comment: Json) -> Json:
        check_body("PullRequestReviewComment", comment["body"])
        git, side = self.pull.repo.git, comment.get("side", "RIGHT")
        changes = diffs.changes(git, git.merge_base(self.pull.base_tip, self.sha), self.sha)
        change = next((change for change in changes if change.path == comment["path"]), None)
        if not change:
            raise _unprocessable("Path could not be resolved")
        line: int = comment.get("line", 0)
        if not all(
            change.shows(number, side) for number in (line, comment.get("start_line", line))
        ):
            raise _unprocessable("Line could not be resolved")
        number = self.world.next_id()
        return {
            "id": number,
            "node_id": f"PRRC_{number}",
            "pull_request_review_id": self.id,
            "html_url": f"{self.pull.html_url}#discussion_r{number}",
            "path": change.path,
            "line": line,
            "side": side,
            "diff_hunk": change.patch,
            "commit_id": self.sha,
            "original_commit_id": self.sha,
            "body": comment["body"],
            "user": self.world.user(self.by),
            "author_association": self.pull.repo.association(self.by),
            # A comment in a pending review keeps the time at which it was drafted.
            "created_at": stamp(comment.get("drafted_at", self.at)),
            "updated_at": stamp(self.at),
        }

    def _announce_comment(self, action: str, comment: Json, by: str, **more: Json) -> None:
        payload = {"action": action, "comment": dict(comment), "pull_request": self.pull.json()}
        self.world.announce(self.pull.repo, "pull_request_review_comment", by, payload | more)

    def _announce(self, action: str, by: str, **more: Json) -> None:
        review = self.json() | {"state": self.state.lower()}  # upper case only in REST
        payload = {"action": action, "review": review, "pull_request": self.pull.json()}
        self.world.announce(self.pull.repo, "pull_request_review", by, payload | more)

    def json(self) -> Json:
        return {
            "id": self.id,
            "node_id": f"PRR_{self.id}",
            "html_url": f"{self.pull.html_url}#pullrequestreview-{self.id}",
            "user": self.world.user(self.by),
            "author_association": self.pull.repo.association(self.by),
            "state": self.state,
            "body": self.body,
            "commit_id": self.sha,
            "submitted_at": stamp(self.at),
        }
