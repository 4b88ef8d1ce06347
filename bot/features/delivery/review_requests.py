"""The reads for `/autoloop review`."""

import asyncio

from bot.features.delivery.before_merge import BeforeMergeObserver
from bot.github import models
from bot.github.client import GitHub
from bot.github.protection import read_branch
from bot.github.repo_settings import settings_of
from kernel.text import TextBuffer
from pipeline.delivery.judge import bad_settings
from pipeline.delivery.review_requests import FindReviewer, ReviewerFound
from pipeline.settings import BadSettings


async def find_reviewer(
    observer: BeforeMergeObserver, github: GitHub, effect: FindReviewer, texts: TextBuffer
) -> ReviewerFound:
    comment = effect.comment
    api = github.repo(comment.item.repo)
    repository = await api.describe()
    pull, settings = await asyncio.gather(
        api.get(f"/pulls/{comment.item.number}", models.PullRequest), settings_of(api)
    )
    if isinstance(settings, BadSettings):
        return ReviewerFound(comment, problem=bad_settings(settings).reason)
    if pull.state != "open":
        return ReviewerFound(comment, problem="Only an open pull request can be reviewed.")
    base = await read_branch(api, repository, pull.base.ref)
    reviewer = await observer.find_reviewer(api, repository, pull, base.sha, settings.deliver, None)
    return ReviewerFound(
        comment=comment,
        reviewer=reviewer,
        head=pull.head.sha,
        base_sha=base.sha,
        under_way=effect.under_way,
    )
