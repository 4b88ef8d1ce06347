"""The bodies of the API's requests and responses. Their docstrings appear in its description.

A request's model says which fields are known. Their values are checked by the same functions that
check the command line's input and agents' receipts, so that each rule and message exists once.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, WithJsonSchema

from bot.features.rules.intake import LONGEST_TEXT

Identifier = Annotated[str, Field(max_length=200, pattern=r"\S")]
Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Subject = Annotated[str, Field(max_length=100, pattern="^[A-Za-z0-9#._:/@-]*$")]
Timestamp = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]
JsonObject = dict[str, Any]


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class EventBody(RequestBody):
    id: Identifier
    type: str = Field(max_length=64, pattern="^[a-z][a-z0-9_.-]*$")
    subject: Subject | None = None
    summary: str | None = Field(default=None, max_length=200)
    detail: Text | None = None
    link: str | None = Field(
        default=None, max_length=500, pattern=r"^(https?://[A-Za-z0-9._~:/?#\[\]@!$&()*+,;=%-]+)?$"
    )
    hops: int | None = Field(default=None, ge=0, le=1_000_000)


class NoticeBody(RequestBody):
    key: Identifier
    text: Text = Field(pattern=r"\S")


class WebhookBody(BaseModel):
    """The payload, in the format of the source's adapter."""


class AnswerBody(RequestBody):
    choice: int | None = Field(default=None, ge=0, le=4, description="Options count from 0.")
    text: Text | None = None


class ResolveBody(RequestBody):
    reason: Text | None = None


class PauseBody(RequestBody):
    reason: Text | None = None
    until: Timestamp | None = None


class RunBody(RequestBody):
    subject: Subject | None = None
    reason: Text | None = None


class Refused(BaseModel):
    error: str


class Taken(BaseModel):
    """An event that is stored, with the rules that it matched."""

    event: PositiveInt
    duplicate: bool
    routed: list[str]


class WebhookTaken(BaseModel):
    events: list[Taken]


class NoticeTaken(BaseModel):
    card: PositiveInt
    duplicate: bool


class CardClosed(BaseModel):
    card: PositiveInt


class RunCancelled(BaseModel):
    run: PositiveInt


class Pause(BaseModel):
    by: str
    until: Timestamp | None


class RulePaused(BaseModel):
    rule: str
    paused: Pause


class RuleResumed(BaseModel):
    rule: str
    changed: bool


class RunRequested(BaseModel):
    """The event that stands for the request, and the run that it joined."""

    event: PositiveInt
    run: PositiveInt


# The models below describe views that the command line's `--json` prints too. Routes send those
# views as they are, so they may have more fields than are promised here.


class Progress(BaseModel):
    run: PositiveInt
    rule: str
    state: Literal["queued", "claimed", "done", "nothing", "cancelled"]
    attempts: int = Field(description="How often the run has started.")
    error: str | None
    finished_at: Timestamp | None = Field(alias="finishedAt")
    summary: str | None
    events: list[JsonObject] = Field(description="The events that its receipt raised.")


class EventProgress(BaseModel):
    event: PositiveInt
    routed: list[str]
    paused: list[str]
    runs: list[Progress]


class Card(BaseModel):
    card: PositiveInt
    id: str = Field(examples=["Q12"])
    kind: Literal["question", "notice"]
    subject: str
    title: str
    text: str
    options: list[str]
    recommend: int | None = None
    approval: bool = False
    opened_at: Timestamp | None = None


class Cards(BaseModel):
    cards: list[Card]


class Delivery(BaseModel):
    subject: str = Field(examples=["acme/shop#12"])
    status: Literal["waiting", "blocked", "withdrawn", "delivered", "failed"]
    step: Literal["review", "checks", "merge", "deploy", "live"]
    reason: str
    proof: Literal["merged", "deployed", "live"] | None
    head_sha: str | None
    merge_sha: str | None
    steps: list[JsonObject] = []
    facts: list[JsonObject] = []
    taken_back: Literal["reverted", "rolled_back"] | None = None
    targets: dict[str, JsonObject] = {}


class Deliveries(BaseModel):
    deliveries: list[Delivery]


class LineEntry(BaseModel):
    """A delivery that is under way, or has failed and stops its line."""

    subject: str = Field(examples=["acme/shop#12"])
    repository: str
    repository_id: int
    number: int
    title: str
    base: str | None
    targets: list[str] = Field(description="The targets in whose lines it stands.")
    stage: Literal["merged", "ready", "preparing"]
    place: int | None = Field(description="1 for the next to merge. Null unless it is ready.")
    urgent: bool
    status: Literal["waiting", "blocked", "failed"]
    step: str
    reason: str = Field(description="What holds it, in Markdown.")
    requester: str
    requested_at: Timestamp


class Line(BaseModel):
    line: list[LineEntry]


class Running(BaseModel):
    """The commit that was last seen on a target."""

    repository: str = Field(examples=["acme/shop"])
    repository_id: int
    target: str
    commit: str
    proof: Literal["deployed", "live"]
    since: Timestamp
    until: Timestamp | None = Field(description="When the next commit was first seen.")
    trouble: Literal["bad", "rolled_back"] | None = Field(description="Null for a past moment.")
    pull_requests: list[JsonObject] = Field(description="Those that came with this commit.")
    taken_back: list[JsonObject] = Field(description="Those that went with it.")


class Live(BaseModel):
    at: Timestamp
    targets: list[Running]


class Figures(BaseModel):
    """docs/reports.md defines each. One that nothing was measured for is null."""

    delivered: int
    proven_live: int
    failed: int
    withdrawn: int
    taken_back: int
    lead_time_median_seconds: int | None
    lead_time_p90_seconds: int | None
    failure_rate: float | None
    time_to_restore_median_seconds: int | None
    needed_nobody: float | None
    flaky_checks: int
    runs: int | None = Field(description="Null for a viewer's key, like the two that follow.")
    usd: float | None
    runs_of_unknown_cost: int | None


class RepositoryFigures(Figures):
    repository: str = Field(examples=["acme/shop"])


class FlakyCheck(BaseModel):
    repository: str
    check: str
    times: int


class Report(BaseModel):
    since: Timestamp
    until: Timestamp
    total: Figures
    repositories: list[RepositoryFigures]
    flaky_checks: list[FlakyCheck]


class State(BaseModel):
    """What `autoloop status --json` prints, and the position in the log."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, list[JsonObject]] = Field(init=False)

    seq: int = Field(ge=0)
    now: Timestamp
    totals: dict[str, int]
    cards: list[Card]
    runs: list[JsonObject]
    timers: list[JsonObject]
    spending: list[JsonObject]
    unrouted: list[JsonObject]
    pauses: list[JsonObject]
