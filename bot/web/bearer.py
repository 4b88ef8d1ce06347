"""Checks `Authorization: Bearer KEY`. Call these before reading a request's body."""

import asyncio

from starlette.requests import Request

from bot.store.access import Access
from bot.store.keys import ApiKey, find_key
from bot.store.store import Store
from bot.web.bodies import Rejected


async def known_key(store: Store, request: Request) -> ApiKey:
    """Return the request's key, whatever its role."""
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secret.strip():
        raise Rejected(401, "Send `Authorization: Bearer KEY`. `autoloop key create` makes a key.")
    if key := await asyncio.to_thread(find_key, store, secret.strip()):
        return key
    raise Rejected(401, "The key is unknown, or was revoked.")


async def any_key(store: Store, request: Request) -> ApiKey:
    """Return the request's key if it may send events, which any source's or owner's key may."""
    key = await known_key(store, request)
    if key.role != "owner":
        raise Rejected(403, f"This needs a source's or an owner's key. {_describe(key)}")
    return key


async def owner_key(store: Store, request: Request) -> ApiKey:
    key = await known_key(store, request)
    if not (key.access and key.access.is_owner):
        raise Rejected(403, f"This needs an owner's key. {_describe(key)}")
    return key


async def metrics_key(store: Store, request: Request) -> ApiKey:
    key = await known_key(store, request)
    if key.source is not None or key.role not in ("owner", "metrics"):
        raise Rejected(403, f"This needs a key for metrics, or an owner's. {_describe(key)}")
    return key


async def access_of(store: Store, request: Request) -> Access:
    """Return what the request's key may see, if it is an owner's or a viewer's."""
    key = await known_key(store, request)
    if key.access is None:
        raise Rejected(403, f"This needs a viewer's or an owner's key. {_describe(key)}")
    return key.access


def _describe(key: ApiKey) -> str:
    option = f"--role {key.role}" if key.source is None else "--source"
    return f"This one was made with `{option}`."
