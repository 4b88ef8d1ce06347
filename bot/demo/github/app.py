"""The simulated App: its key, manifest, installations and installation tokens."""

import math
import secrets
import time
from collections import deque
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

import jwt
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.demo.github.messages import Json, Refusal

LEVELS = {"read": 1, "write": 2, "admin": 3}
LONGEST_JWT = 600


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@cache
def _manifest() -> Json:
    return dict(yaml.safe_load(files("bot").joinpath("app.yml").read_bytes()))


def grants(permissions: dict[str, str], name: str, level: str) -> bool:
    return LEVELS.get(permissions.get(name, ""), 0) >= LEVELS.get(level, len(LEVELS) + 1)


@dataclass(eq=False)
class Installation:
    id: int
    owner: str
    permissions: dict[str, str]
    created_at: int
    repositories: set[int] = field(default_factory=set)
    changed_at: int | None = None
    suspended_at: int | None = None
    rate_limit: int = 5000
    used: int = 0
    resets_at: float = 0
    writes_a_minute: int = 80
    writes_an_hour: int = 500
    written_at: deque[int] = field(default_factory=deque)

    def refill_if_due(self, now: float | None = None) -> None:
        now = now or time.time()
        if now >= self.resets_at:
            self.used, self.resets_at = 0, now + 3600

    def take_write(self, now: int) -> bool:
        """Count a write, or return False if the last minute or hour has had its fill."""
        while self.written_at and self.written_at[0] <= now - 3600:
            self.written_at.popleft()
        in_minute = sum(at > now - 60 for at in self.written_at)
        if in_minute >= self.writes_a_minute or len(self.written_at) >= self.writes_an_hour:
            return False
        self.written_at.append(now)
        return True

    def allowance(self) -> dict[str, int]:
        return {
            "limit": self.rate_limit,
            "remaining": max(0, self.rate_limit - self.used),
            "used": self.used,
            "reset": math.ceil(self.resets_at),
        }


@dataclass(eq=False)
class Token:
    text: str = field(repr=False)
    installation: Installation
    permissions: dict[str, str]
    repositories: set[int] | None  # None stands for all of the installation's repositories.
    expires_at: float
    unknown_for: int = 0  # This many requests get a 401, as while a new token replicates.

    def covers(self, repository: int) -> bool:
        narrowed_away = self.repositories is not None and repository not in self.repositories
        return repository in self.installation.repositories and not narrowed_away

    def may(self, name: str, level: str) -> bool:
        return all(
            grants(held, name, level) for held in (self.permissions, self.installation.permissions)
        )


class App:
    id = 4242
    client_id = "Iv23simulated"

    def __init__(self) -> None:
        self.installations: dict[int, Installation] = {}
        self.tokens: dict[str, Token] = {}
        self.token_seconds = 3600.0
        self.new_token_refusals = 0  # how many of each new token's first requests get a 401
        self.manifests: dict[str, Json] = {}  # Keyed by the manifest flow's code.
        self.client_secret = secrets.token_hex(20)
        self.codes: dict[str, tuple[dict[str, str], float]] = {}  # Each one's query and expiry.
        self.user_tokens: dict[str, tuple[str, float]] = {}  # Each one's login and expiry.
        self.adopt(_manifest())

    def adopt(self, manifest: Json) -> None:
        self.name: str = manifest.get("name", "autoloop")
        self.slug = "-".join(self.name.lower().split())
        self.login = f"{self.slug}[bot]"
        self.permissions = {"metadata": "read", **manifest.get("default_permissions", {})}
        self.events = list(manifest.get("default_events", []))
        self.callback_urls = list(manifest.get("callback_urls", []))

    @property
    def private_key(self) -> str:
        return (
            _key()
            .private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.TraditionalOpenSSL,
                serialization.NoEncryption(),
            )
            .decode()
        )

    def installation_of(self, owner: str) -> Installation | None:
        found = (
            installation
            for installation in self.installations.values()
            if installation.owner.lower() == owner.lower()
        )
        return next(found, None)

    def verify(self, credential: str) -> None:
        """Refuse anything but a current JWT of this App."""
        try:
            claims = jwt.decode(
                credential,
                _key().public_key(),
                algorithms=["RS256"],
                options={"require": ["exp", "iat", "iss"]},
            )
        except jwt.PyJWTError as error:
            raise Refusal(401, "A JSON web token could not be decoded") from error
        if str(claims["iss"]) not in (str(self.id), self.client_id):
            raise Refusal(401, "Integration not found")
        if claims["exp"] > time.time() + LONGEST_JWT:
            raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")

    def issue(
        self,
        installation: Installation,
        repositories: set[int] | None = None,
        permissions: dict[str, str] | None = None,
    ) -> Token:
        if installation.suspended_at:
            raise Refusal(403, "This installation has been suspended")
        if not (repositories or set()) <= installation.repositories:
            raise Refusal(
                422,
                "There is at least one repository that does not exist or is not accessible to the"
                " parent installation.",
            )
        requested = {"metadata": "read", **(permissions or installation.permissions)}
        if not all(
            grants(installation.permissions, name, level) for name, level in requested.items()
        ):
            raise Refusal(422, "The permissions requested are not granted to this installation.")
        text = f"ghs_{self.id}_" + ".".join(secrets.token_urlsafe(size) for size in (27, 290, 64))
        token = Token(text, installation, requested, repositories, time.time() + self.token_seconds)
        token.unknown_for = self.new_token_refusals
        self.tokens[text] = token
        return token

    def recognise(self, credential: str) -> Token:
        token = self.tokens.get(credential)
        if not token or token.expires_at <= time.time():
            raise Refusal(401, "Bad credentials")
        if token.unknown_for:
            token.unknown_for -= 1
            raise Refusal(401, "Bad credentials")
        if token.installation.id not in self.installations:
            raise Refusal(401, "Bad credentials")
        if token.installation.suspended_at:
            raise Refusal(403, "This installation has been suspended")
        return token
