"""What a route can ask FastAPI for: the context, the caller's key and the request's body.

FastAPI reads a declared body in full before it runs any dependency, so no route declares one.
The body is a dependency too, which reads up to a limit. Dependencies run in the order of a route's
parameters, so the key must come before the body.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Path, Request
from fastapi.security import HTTPBearer
from pydantic import BaseModel, WithJsonSchema

from bot.context.context import Context
from bot.errors import Failure
from bot.features.rules.intake import parse_json
from bot.store.access import Access
from bot.store.database import Unavailable
from bot.store.keys import ApiKey
from bot.web.bearer import access_of, any_key, owner_key
from bot.web.bodies import Rejected, read_body
from kernel.fields import Fields

T = TypeVar("T")

LARGEST_BODY = 128 * 1024
"""This leaves room for every field at its limit, with each character escaped."""

# This marks a route as protected in the description. The refusals come from `bot.web.bearer`.
_BEARER = HTTPBearer(scheme_name="key", description="From `autoloop key create`.", auto_error=False)
_Protected = Annotated[object, Depends(_BEARER)]

PathNumber = Annotated[str, Path(), WithJsonSchema({"type": "integer", "minimum": 1})]
"""A number in the path. It arrives as text, because `parse_number` also accepts `Q12`."""


async def _context(request: Request) -> Context:
    context: Context = request.state.context
    return context


AppContext = Annotated[Context, Depends(_context)]


async def _any_key(context: AppContext, request: Request, _: _Protected) -> ApiKey:
    return await any_key(context.store, request)


async def _owner_key(context: AppContext, request: Request, _: _Protected) -> ApiKey:
    return await owner_key(context.store, request)


async def _access(context: AppContext, request: Request, _: _Protected) -> Access:
    return await access_of(context.store, request)


KeyAccess = Annotated[Access, Depends(_access)]
"""What an owner's or a viewer's key may see. The route must cut its answer down to that."""
AnyKey = Annotated[ApiKey, Depends(_any_key)]
OwnerKey = Annotated[ApiKey, Depends(_owner_key)]


async def fields_of(request: Request) -> Fields:
    """Read the request's JSON object. An empty body counts as an empty object."""
    body = await read_body(request, LARGEST_BODY)
    return Fields(parse_json(body) if body.strip() else {})


def body_of(model: type[BaseModel]) -> Callable[[Request], Awaitable[Fields]]:
    """Return a dependency that reads the body, and refuses any field that `model` lacks."""

    async def read(request: Request) -> Fields:
        fields = await fields_of(request)
        fields.only(model.model_fields)
        return fields

    return read


def describe_body(model: type[BaseModel], *, required: bool = False) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that reads its body through a dependency."""
    content = {"application/json": {"schema": model.model_json_schema()}}
    return {"requestBody": {"required": required, "content": content}}


def parse_number(text: str, name: str, letter: str = "") -> int:
    """Read `12`, or `Q12` as the command line shows it. `name` says what it numbers."""
    if found := re.fullmatch(rf"(?:{letter})?([0-9]{{1,18}})", text):
        return int(found[1])
    raise Rejected(404, f"The {name} must be given by its number.")


async def read_or_404(query: Callable[[], T], message: str | None = None) -> T:
    """Run the query in a thread, and answer 404 if what it names is unknown or hidden.

    `message` takes the place of the query's own words for that.
    """
    try:
        return await asyncio.to_thread(query)
    except Unavailable:
        raise
    except Failure as unknown:
        raise Rejected(404, message or str(unknown)) from None
