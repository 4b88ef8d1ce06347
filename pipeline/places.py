"""Identifies repositories, their issues and pull requests, and the streams that belong to them."""

from typing import Literal

from kernel.records import Input, Record, Time, Topic


class Repo(Record, tag="repo"):
    id: int
    """State is keyed by this id, because a rename or a transfer changes the other fields."""
    name: str
    """`owner/name`."""
    installation: int


class Item(Topic, tag="topic.item"):
    """An issue or a pull request."""

    repo: Repo
    number: int

    @property
    def subject(self) -> str:
        return item_subject(self.repo.id, self.number)

    @property
    def title(self) -> str:
        return f"{self.repo.name}#{self.number}"


class Steer(Input, tag="item.steer"):
    """The operator's `stop` or `retry`. It is sent to each stream that has worked on the item."""

    number: int
    wish: Literal["stop", "retry"]
    by: str
    comment: int = 0
    """The id of a writer's stop comment, if it was a merge's last read that found one."""
    written_at: Time | None = None
    """When that comment was written."""


def item_subject(repo_id: int, number: int) -> str:
    return f"{repo_id}#{number}"


def repo_id_of(subject: str) -> int:
    """Return the repository's id from a subject that `item_subject` made."""
    return int(subject.partition("#")[0])


def comments_stream(repo_id: int) -> str:
    return f"comments/{repo_id}"


def deliveries_stream(repo_id: int) -> str:
    return f"deliveries/{repo_id}"


def triage_stream(item: Item) -> str:
    return f"triage/{item.subject}"


def mission_stream(item: Item) -> str:
    return f"mission/{item.subject}"


def ask_stream(item: Item) -> str:
    return f"ask/{item.subject}"
