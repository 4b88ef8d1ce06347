"""Checks the rules of `deliver.auto` against the repository."""

import asyncio
from collections.abc import AsyncIterator

from bot.admin.doctor.findings import Diagnosis
from bot.github import models
from bot.github.repo_api import RepoApi
from pipeline.delivery.auto.conditions import lists
from pipeline.delivery.observation import Protection
from pipeline.settings import AutoRule, DeliverSettings

_PULLS_READ = 100


async def check_auto(
    api: RepoApi, settings: DeliverSettings, protection: Protection
) -> AsyncIterator[Diagnosis]:
    if not settings.auto:
        return
    me, pulls = await asyncio.gather(
        api.github.login(), api.pages("/pulls", models.Posting, most=_PULLS_READ, state="all")
    )
    authors = {pull.user.login for pull in pulls}
    for rule in settings.auto:
        for warning in _warnings(rule, settings, protection, me, authors):
            yield Diagnosis("auto", "warning", f"The rule `{rule.name}` {warning}")


def _warnings(
    rule: AutoRule, settings: DeliverSettings, protection: Protection, me: str, authors: set[str]
) -> list[str]:
    found = []
    if lists(rule, me):
        found.append(f"lists {me}, whose own pull requests no rule delivers. Take that name out.")
    elif rule.authors and authors and not any(lists(rule, author) for author in authors):
        apps = ", ".join(sorted(author for author in authors - {me} if author.endswith("[bot]")))
        seen = f" (Apps that have: {apps})" if apps else ""
        found.append(f"lists nobody who has opened a pull request lately{seen}. Check the names.")
    if rule.approved:
        return found
    if not rule.only_paths:
        found.append("lets its authors change any file outside `.github/`. Set `only_paths`.")
    if settings.checks_optional:
        found.append("can merge what no person and no check has seen. Take out `checks: none`.")
    if protection.approvals:
        found.append(
            "starts deliveries that are then blocked, since the default branch requires an "
            "approval and autoloop gives none. Add `approved: true`, so that it starts at one."
        )
    return found
