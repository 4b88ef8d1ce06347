"""Reads the version steps in a pull request's text, and who has edited it.

Only GraphQL lists the edits of a description.
"""

from dataclasses import replace
from typing import cast

from pydantic import Field

from bot.github import models
from bot.github.models import ApiModel
from bot.github.reader import CachedResponse
from bot.github.repo_api import RepoApi
from pipeline.delivery.auto.evidence import Description
from pipeline.delivery.auto.version_steps import steps_in_description

_EDITS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      body
      userContentEdits(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { editedAt editor { __typename login } }
      }
    }
  }
}"""


class _Edit(ApiModel):
    at: models.Moment = Field(alias="editedAt")
    editor: models.Actor | None

    @property
    def by(self) -> str:
        return models.login_of(self.editor)


async def read_description(
    api: RepoApi, pull: models.PullRequest, with_editors: bool
) -> Description:
    """Return what the text says. GraphQL has no conditional requests, so the result is kept."""
    body = pull.body or ""
    key = (api.repo.id, pull.number, "description", with_editors)
    version = (pull.updated_at, pull.title, body)
    if (known := api.github.cache.get(key)) and known.value[0] == version:
        return cast(Description, known.value[1])
    description = Description(steps_in_description(pull.title, body))
    if with_editors:
        edited_body, edits = await _read_edits(api, pull.number)
        description = replace(
            description,
            editors=tuple(sorted({edit.by for edit in edits})),
            edited_at=max((edit.at for edit in edits if edit.by == pull.user.login), default=0),
        )
        if edited_body != body:  # It was edited between the two reads, so both texts count.
            steps = description.steps | steps_in_description(pull.title, edited_body)
            return replace(description, steps=steps, edited_at=0)
    api.github.cache.put(key, CachedResponse((version, description), len(body) + 1))
    return description


async def _read_edits(api: RepoApi, number: int) -> tuple[str, list[_Edit]]:
    """Return the description, and the edits that have led to it."""
    owner, _, name = api.repo.name.partition("/")
    edits: list[_Edit] = []
    after = None
    while True:
        data = await api.query(_EDITS, owner=owner, name=name, number=number, after=after)
        pull = data["repository"]["pullRequest"]
        page = pull["userContentEdits"]
        edits += map(_Edit.model_validate, page["nodes"])
        if not page["pageInfo"]["hasNextPage"]:
            return pull["body"], edits
        after = page["pageInfo"]["endCursor"]
