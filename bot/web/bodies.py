"""Reading a request's body, up to a limit."""

from starlette.requests import ClientDisconnect, Request


class Rejected(Exception):
    """Becomes the response, with its message under `error`."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def read_body(request: Request, limit: int) -> bytes:
    too_large = Rejected(413, f"The body is larger than {limit:,} bytes.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise Rejected(400, "The body broke off.") from None
    return bytes(body)
