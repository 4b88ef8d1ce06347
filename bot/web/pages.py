"""Renders pages and reads their forms. Every value is escaped, and no other host is contacted."""

from collections.abc import Mapping
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qsl

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse

from bot.reports.amounts import dollars, duration, percent
from bot.web import markup
from bot.web.bodies import read_body

STATIC = Path(str(files("bot.web") / "static"))
LARGEST_FORM = 256 * 1024
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # A card's address is a credential.
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def page(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    html = _TEMPLATES.get_template(f"{template}.html").render(values)
    return HTMLResponse(html.encode(errors="replace"), status, _HEADERS)


def see_other(address: str) -> RedirectResponse:
    """Redirect to a relative address, so that a proxy may serve autoloop under any path."""
    return RedirectResponse(address, 303, _HEADERS)


async def read_form(request: Request) -> dict[str, str]:
    body = await read_body(request, LARGEST_FORM)
    return {
        name: value.replace("\r\n", "\n").strip()
        for name, value in parse_qsl(body.decode(errors="replace"))
    }


@pass_context
def _ago(context: Mapping[str, float], stamp: str) -> str:
    passed = context["now"] - datetime.fromisoformat(stamp).timestamp()
    if passed < -1:
        return f"in {duration(-passed)}"
    return "just now" if passed < 120 else f"{duration(passed)} ago"


_TEMPLATES = Environment(
    loader=PackageLoader("bot.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"ago": _ago, "dollars": dollars, "duration": duration, "percent": percent}
_TEMPLATES.filters |= {"prose": markup.prose, "linked": markup.linked, "blocks": markup.blocks}
