"""The simulator's requests, responses and refusals, and the entries of its request log."""

from __future__ import annotations

import base64
import json
import re
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bot.demo.github.app import Token

Json = dict[str, Any]
NO_ROUTE = "the simulator has no such route"
GIT_PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # percent-decoded
    query: dict[str, str]
    headers: dict[str, str]  # names in lower case
    content: bytes

    @property
    def credential(self) -> str:
        """Return the bearer token, or the password that git sends."""
        scheme, _, value = self.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "basic":
            return value
        try:
            return base64.b64decode(value).decode().partition(":")[2]
        except ValueError:
            return ""


@dataclass
class Response:
    status: int
    body: Any = None  # bytes are sent as they are, anything else as JSON
    headers: dict[str, str] = field(default_factory=dict)

    def encode(self) -> bytes:
        if self.body is None:
            return b""
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


class Refusal(Exception):
    """An error from GitHub. Over HTTP it becomes the response, and in Python it is raised."""

    def __init__(self, status: int, message: str, errors: list[Any] | None = None) -> None:
        super().__init__(f"{message}: {errors}" if errors else message)
        self.status, self.message, self.errors = status, message, errors

    def response(self) -> Response:
        body: Json = {"message": self.message, "documentation_url": "https://docs.github.com/rest"}
        return Response(self.status, body | ({"errors": self.errors} if self.errors else {}))


def not_found() -> Refusal:
    return Refusal(404, "Not Found")


def invalid(resource: str, message: str, code: str = "custom") -> Refusal:
    error = {"resource": resource, "code": code, "message": message}
    return Refusal(422, "Validation Failed", [error])


@dataclass
class Exchange:
    """One line of the request log. The bodies are parsed JSON, or None."""

    method: str
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    body: Any = None
    status: int = 0  # 0 means that the connection was cut.
    response: Any = None
    token: Token | None = None
    counted: bool = False  # Whether it counted against the installation's rate limit.
    limited: bool = field(default=False, kw_only=True)  # Whether a rate limit refused it.
    faulted: bool = False  # Whether the response came from an injected fault.
    at: float = field(default_factory=time.time)

    @property
    def git(self) -> bool:
        return GIT_PATH.fullmatch(self.path) is not None

    @property
    def write(self) -> bool:
        """Return whether the request changes something. Getting a token and fetching do not."""
        if self.git:
            return self.path.endswith("/git-receive-pack")
        if self.path.endswith("/graphql"):
            return "mutation" in str(self.body)
        return self.method != "GET" and not self.path.endswith("/access_tokens")

    def __repr__(self) -> str:
        return f"<{self.method} {self.path} {self.status}>"
