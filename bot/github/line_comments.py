"""Reads the comments on a pull request's lines, and replies in their threads."""

from bot.github import models
from bot.github.own_comments import has_marker, marked
from bot.github.repo_api import RepoApi


class LineComment(models.IssueComment):
    path: str = ""
    line: int | None = None
    in_reply_to_id: models.Id | None = None

    @property
    def described(self) -> dict[str, object]:
        """The comment as an agent's data file shows it."""
        return {
            "id": self.id,
            "in_reply_to": self.in_reply_to_id,
            "author": self.user.login,
            "path": self.path,
            "line": self.line,
            "body": self.body,
        }


async def reply_in_thread(api: RepoApi, number: int, comment: int, marker: str, body: str) -> None:
    """Reply to a comment, unless it was deleted or an earlier attempt has replied."""
    path, login = f"/pulls/{number}/comments", await api.github.login()
    comments = await api.pages(path, LineComment)
    if any(each.user.login == login and has_marker(each.body, marker) for each in comments):
        return
    if found := next((each for each in comments if each.id == comment), None):
        # GitHub takes replies only to the first comment of a thread.
        first = found.in_reply_to_id or found.id
        await api.write("POST", f"{path}/{first}/replies", {"body": marked(body, marker)})
