"""The REST routes, a file for each subject. Importing one adds its routes to the table."""

from bot.demo.github.routes import (  # noqa: F401
    actions,
    apps,
    checks,
    code,
    comments,
    git_data,
    graphql,
    issues,
    merges,
    pulls,
    registration,
    repos,
    rulesets,
    sign_in,
)
from bot.demo.github.routes.table import run

__all__ = ["run"]
