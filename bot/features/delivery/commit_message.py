"""Reads what GitHub would build a merge's commit message from."""

from dataclasses import dataclass

from bot.github import models
from bot.github.repo_api import RepoApi
from pipeline.delivery.commit_message import (
    CommitMessage,
    MessageSettings,
    MessageSources,
    default_message,
    without_skip_markers,
)
from pipeline.settings import DeliverSettings, MergeMethod

_MOST_COMMITS_LISTED = 250


class _Author(models.ApiModel):
    name: str = ""
    email: str = ""


class _GitCommit(models.ApiModel):
    message: str
    author: _Author | None = None


class _Account(models.ApiModel):
    login: str = ""


class _Commit(models.ApiModel):
    commit: _GitCommit
    author: _Account | None = None
    parents: tuple[models.ApiModel, ...] = ()


@dataclass(frozen=True)
class History:
    """A pull request's commits, and the repository whose settings decide the merge's message."""

    repository: models.Repository
    commits: list[_Commit]

    def skip_marker(self, pull: models.PullRequest, method: MergeMethod) -> str | None:
        return default_message(self._sources(pull), method).skip_marker

    def message_to_send(
        self, pull: models.PullRequest, method: MergeMethod
    ) -> CommitMessage | None:
        """Return GitHub's default without its skip markers, or None if it can stay as it is."""
        if method == "rebase":
            return None  # A rebase keeps each commit's own message.
        message = default_message(self._sources(pull), method)
        # A commit that GitHub doesn't list may have a marker too.
        incomplete = method == "squash" and len(self.commits) >= _MOST_COMMITS_LISTED
        return without_skip_markers(message) if message.skip_marker or incomplete else None

    def _sources(self, pull: models.PullRequest) -> MessageSources:
        commits = [entry for entry in self.commits if len(entry.parents) <= 1]
        co_authors = (
            f"{entry.commit.author.name} <{entry.commit.author.email}>"
            for entry in commits
            if entry.commit.author and not (entry.author and entry.author.login == pull.user.login)
        )
        owner = pull.head.repo.full_name.partition("/")[0] if pull.head.repo else pull.user.login
        return MessageSources(
            number=pull.number,
            title=pull.title,
            description=pull.body or "",
            branch=f"{owner}/{pull.head.ref}",
            commits=tuple(entry.commit.message for entry in commits),
            co_authors=tuple(dict.fromkeys(co_authors)),
            settings=MessageSettings(
                squash_title=self.repository.squash_merge_commit_title,
                squash_body=self.repository.squash_merge_commit_message,
                merge_title=self.repository.merge_commit_title,
                merge_body=self.repository.merge_commit_message,
            ),
        )


async def read_history(api: RepoApi, repository: models.Repository, number: int) -> History:
    return History(repository, await read_commits(api, number))


async def read_commits(api: RepoApi, number: int) -> list[_Commit]:
    return await api.pages(f"/pulls/{number}/commits", _Commit)


def awaits_deploy(
    repository: models.Repository, pull: models.PullRequest, settings: DeliverSettings
) -> bool:
    """Say whether the delivery would wait in vain if the merge started no deploy."""
    return pull.base.ref == repository.default_branch and bool(settings.all_targets)
