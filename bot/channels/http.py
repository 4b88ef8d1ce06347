"""Posts to a chat service, and turns each kind of refusal into a `Failure`."""

from typing import Any

import httpx

from bot.errors import Failure
from bot.runtime.effects import PermanentError
from bot.settings.rules_schema import ChannelSettings

_USUAL_WAIT, _LONGEST_WAIT = 60, 3600
_WECOM_TOO_OFTEN, _WECOM_NO_SUCH_WEBHOOK = 45009, 93000


class SlowDown(Failure):
    """The service wants no further message for this many seconds."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


def address(settings: ChannelSettings) -> httpx.URL:
    if not (settings.url or "").startswith(("http://", "https://")):
        raise Failure("Its `url` must be the webhook's address, starting with https://.")
    return httpx.URL(settings.url or "")


async def call(http: httpx.AsyncClient, url: httpx.URL | str, **request: Any) -> httpx.Response:
    """Post a request. Errors name only the host, since the rest of a webhook's URL is a secret."""
    host = httpx.URL(url).host
    try:
        response = await http.post(url, **request)
    except httpx.HTTPError as error:
        raise Failure(f"{host} can't be reached ({type(error).__name__}).") from None
    if response.is_success:
        return response
    message = f"{host} answered {response.status_code}: {response.text[:200]}"
    if response.status_code == 429:
        raise SlowDown(message, _seconds_to_wait(response))
    if response.status_code in (404, 410):  # The webhook was deleted, or its channel archived.
        raise PermanentError(message)
    raise Failure(message)


def _seconds_to_wait(response: httpx.Response) -> float:
    seconds = response.headers.get("retry-after", "").partition(".")[0]
    return min(float(seconds) + 1, _LONGEST_WAIT) if seconds.isdecimal() else _USUAL_WAIT


def accepted(response: httpx.Response, code: str) -> dict[str, Any]:
    """Return the response's JSON, or raise unless its field named by `code` is 0.

    Feishu, DingTalk and WeCom refuse a message with status 200 and an error code in the body.
    """
    try:
        answer = response.json()
    except ValueError:
        answer = None
    message = f"{response.url.host} refused it: {response.text[:200]}"
    if not isinstance(answer, dict):
        raise Failure(message)
    if answer.get(code) == _WECOM_TOO_OFTEN:
        raise SlowDown(message, _USUAL_WAIT)
    if answer.get(code) == _WECOM_NO_SUCH_WEBHOOK:
        raise PermanentError(message)
    if answer.get(code) != 0:
        raise Failure(message)
    return answer
