"""Answers a browser's failed request with a page. Programs get JSON."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from bot.web.bodies import Rejected
from bot.web.pages import page


def is_for_a_person(request: Request) -> bool:
    wants_a_page = "text/html" in request.headers.get("accept", "")
    return wants_a_page and not request.url.path.startswith(("/v1/", "/chat/", "/metrics"))


def error_page(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=status):
            title, cause = error.detail, "There is no such page here."
        case Rejected(status=status):
            title, cause = "That was refused", str(error)
        case _:
            status, title = 503, "The database can't be used"
            cause = "Nothing was stored. Try again in a moment."
    root = "../" * (request.url.path.count("/") - 1) or "./"
    return page("error", status, title=title, cause=cause, root=root)
