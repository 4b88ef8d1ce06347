"""Plain pages in place of GitHub's own, so that the demo's links lead somewhere."""

import re
from html import escape

from bot.demo.github.issues import Issue
from bot.demo.github.messages import Request, Response
from bot.demo.github.world import World

_PATH = re.compile(r"/([^/]+/[^/]+)(?:/(?:issues|pull)/([0-9]{1,9})|/.*)?")
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>{title}</title>
<style>
  body {{ max-width: 46rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.5 system-ui; }}
  pre {{ white-space: pre-wrap; padding: 1rem; border: 1px solid #8886; border-radius: 8px; }}
</style>
<p>This is a simulated GitHub. The real one would show its own page here.</p>
<h1>{title}</h1>{content}"""


def serve(world: World, request: Request) -> Response | None:
    """Return a page if a browser asks for one of a public repository."""
    found = _PATH.fullmatch(request.path)
    if not (found and "text/html" in request.headers.get("accept", "")):
        return None
    repo = world.find(found[1])
    if repo is None or repo.private:
        return None
    issue = repo.issues.get(int(found[2] or 0))
    title = f"{issue.title} #{issue.number}" if issue else request.path.removeprefix("/")
    html = _PAGE.format(title=escape(title), content=_conversation(issue) if issue else "")
    return Response(200, html.encode(), {"Content-Type": "text/html; charset=utf-8"})


def _conversation(issue: Issue) -> str:
    summary = " · ".join([issue.repo.full_name, issue.state, *issue.labels])
    said = [(issue.by, issue.body), *((comment.by, comment.body) for comment in issue.comments)]
    posts = (f"<b>{escape(by)}</b><pre>{escape(body)}</pre>" for by, body in said if body)
    return f"<p>{escape(summary)}</p>{''.join(posts)}"
