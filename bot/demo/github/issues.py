"""An issue with its labels, events and comments. A pull request is one too."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bot.demo.github.clock import stamp
from bot.demo.github.messages import Json, Refusal, invalid
from bot.demo.github.world import atomic

if TYPE_CHECKING:
    from bot.demo.github.repository import Repo

LONGEST_BODY = 65_536


def check_body(resource: str, body: str | None, *, may_be_blank: bool = False) -> None:
    if len(body or "") > LONGEST_BODY:
        raise invalid(resource, f"Body is too long (maximum is {LONGEST_BODY} characters)")
    if not may_be_blank and not (body or "").strip():
        raise invalid(resource, "Body cannot be blank")


@dataclass
class Label:
    id: int
    name: str
    color: str
    description: str | None

    def json(self) -> Json:
        return {**vars(self), "node_id": f"LA_{self.id}", "default": False}


@dataclass(frozen=True)
class Reaction:
    id: int
    content: str
    by: str
    at: int


class Comment:
    def __init__(self, issue: Issue, by: str, body: str) -> None:
        check_body("IssueComment", body)
        self.world, self.issue, self.by, self.body = issue.world, issue, by, body
        self.id = self.world.next_id()
        self.created_at = self.updated_at = self.world.clock.now()
        self.earlier_bodies: list[str] = []
        self.last_edit: tuple[str, int] | None = None  # Who and when.
        self.reactions: list[Reaction] = []

    def __repr__(self) -> str:
        return f"Comment({self.body!r}, by={self.by!r})"

    @atomic
    def edit(self, body: str, *, by: str | None = None) -> None:
        check_body("IssueComment", body)
        changes = {"body": {"from": self.body}}
        self.earlier_bodies.append(self.body)
        self.body = body
        # An edit is stamped later than the creation, or polling would miss a test's instant edit.
        self.updated_at = max(self.world.clock.now(), self.created_at + 1)
        self.last_edit = by or self.by, self.updated_at
        self.announce("edited", by or self.by, changes=changes)

    @atomic
    def delete(self, *, by: str | None = None) -> None:
        self.issue.comments.remove(self)
        del self.issue.repo.comments[self.id]
        self.announce("deleted", by or self.by)

    def announce(self, action: str, by: str, **more: Any) -> None:
        self.issue.updated_at = self.world.clock.now()
        payload = {"action": action, "issue": self.issue.issue_json(), "comment": self.json()}
        self.world.announce(self.issue.repo, "issue_comment", by, payload | more)

    def json(self) -> Json:
        repo = self.issue.repo
        return {
            "id": self.id,
            "node_id": f"IC_{self.id}",
            "url": f"{repo.url}/issues/comments/{self.id}",
            "html_url": f"{self.issue.html_url}#issuecomment-{self.id}",
            "issue_url": f"{repo.url}/issues/{self.issue.number}",
            "body": self.body,
            "user": self.world.user(self.by),
            "author_association": repo.association(self.by),
            "created_at": stamp(self.created_at),
            "updated_at": stamp(self.updated_at),
            "performed_via_github_app": self.world.via(self.by),
        }


class Issue:
    def __init__(self, repo: Repo, by: str, title: str, body: str | None) -> None:
        check_body("Issue", body, may_be_blank=True)
        self.world, self.repo, self.by, self.title, self.body = repo.world, repo, by, title, body
        self.id = self.world.next_id()
        self.number = repo.earlier_numbers + len(repo.issues) + 1
        self.state = "open"
        self.state_reason: str | None = None
        self.created_at = self.updated_at = self.world.clock.now()
        self.closed_at: int | None = None
        self.body_edited_at: int | None = None
        self.body_edits: list[tuple[str, int]] = []  # Who and when, newest first.
        self.labels: list[str] = []
        self.comments: list[Comment] = []
        self.reactions: list[Reaction] = []
        self.events: list[Json] = []
        repo.issues[self.number] = self

    @property
    def html_url(self) -> str:
        return f"{self.repo.html_url}/issues/{self.number}"

    @property
    @atomic
    def app_comments(self) -> list[Comment]:
        return [comment for comment in self.comments if comment.by == self.world.app.login]

    @atomic
    def label(self, name: str, *, by: str) -> None:
        """Add a label. Anybody may do so here, as the triage role allows on GitHub."""
        label = self.repo.label(name)
        if label.name not in self.labels:
            self.labels = [*self.labels, label.name]
            self._label_changed("labeled", label, by)

    @atomic
    def unlabel(self, name: str, *, by: str) -> None:
        label = self.repo.labels.get(name.lower())
        if not label or label.name not in self.labels:
            raise Refusal(404, "Label does not exist")
        self.labels = [other for other in self.labels if other != label.name]
        self._label_changed("unlabeled", label, by)

    def _label_changed(self, action: str, label: Label, by: str) -> None:
        self.record(action, by, label={"name": label.name, "color": label.color})
        self.announce(action, by, label=label.json())

    @atomic
    def comment(self, body: str, *, by: str) -> Comment:
        comment = Comment(self, by, body)
        self.comments.append(comment)
        self.repo.comments[comment.id] = comment
        comment.announce("created", by)
        return comment

    @atomic
    def edit(
        self, *, title: str | None = None, body: str | None = None, by: str | None = None
    ) -> None:
        check_body("Issue", body, may_be_blank=True)
        changes = {}
        if title is not None and title != self.title:
            self.record("renamed", by or self.by, rename={"from": self.title, "to": title})
            changes["title"], self.title = {"from": self.title}, title
        if body is not None and body != self.body:
            changes["body"], self.body = {"from": self.body or ""}, body
            self.body_edited_at = self.world.clock.now()
            earlier = self.body_edits or [(self.by, self.created_at)]
            self.body_edits = [(by or self.by, self.body_edited_at), *earlier]
        if changes:
            self.announce("edited", by or self.by, changes=changes)

    @atomic
    def close(self, *, by: str, reason: str = "completed") -> None:
        if self.state == "open":
            self.state, self.state_reason, self.closed_at = "closed", reason, self.world.clock.now()
            self.record("closed", by)
            self.announce("closed", by)

    @atomic
    def reopen(self, *, by: str) -> None:
        if self.state == "closed":
            self.state, self.state_reason, self.closed_at = "open", "reopened", None
            self.record("reopened", by)
            self.announce("reopened", by)

    def record(self, event: str, by: str, **more: Any) -> None:
        number = self.world.next_id()
        entry = {
            "id": number,
            "node_id": f"IE_{number}",
            "url": f"{self.repo.url}/issues/events/{number}",
            "event": event,
            "actor": self.world.user(by),
            "commit_id": None,
            "commit_url": None,
            "created_at": stamp(self.world.clock.now()),
            "performed_via_github_app": self.world.via(by),
        }
        self.events.append(entry | more)

    def announce(self, action: str, by: str, **more: Any) -> None:
        self.updated_at = self.world.clock.now()
        payload = {"action": action, "issue": self.issue_json(), **more}
        self.world.announce(self.repo, "issues", by, payload)

    def shared_json(self) -> Json:
        """Return the fields that issues and pull requests have in common."""
        return {
            "number": self.number,
            "html_url": self.html_url,
            "state": self.state,
            "locked": False,
            "title": self.title,
            "body": self.body,
            "user": self.world.user(self.by),
            "author_association": self.repo.association(self.by),
            "labels": [self.repo.labels[name.lower()].json() for name in self.labels],
            "assignees": [],
            "created_at": stamp(self.created_at),
            "updated_at": stamp(self.updated_at),
            "closed_at": stamp(self.closed_at),
        }

    def issue_json(self) -> Json:
        return self.shared_json() | {
            "id": self.id,
            "node_id": f"I_{self.id}",
            "url": f"{self.repo.url}/issues/{self.number}",
            "repository_url": self.repo.url,
            "state_reason": self.state_reason,
            "comments": len(self.comments),
        }
