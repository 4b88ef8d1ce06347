"""The stored state of a mission."""

from dataclasses import field
from hashlib import sha256
from typing import Literal

from kernel.records import Record, Time, Topic
from kernel.state import Answer, State
from kernel.text import Text, Words
from pipeline.comments.records import IssueText
from pipeline.delivery.facts import Review
from pipeline.mission.reports import ChangeReport, Criterion, ReviewReply
from pipeline.places import Item, mission_stream
from pipeline.repairs import RepairOutcome, StartRepair
from pipeline.settings import FixSettings

Phase = Literal[
    "preparing",
    "analysing",
    "working",
    "asking",
    "running",
    "verifying",
    "cross_checking",
    "approval",
    "publishing",
    "undoing",
    "review",
    "applied",
    "halted",
    "ended",
]


class Folder(Topic, tag="topic.folder"):
    """A person's own checkout, which is the topic of a local mission."""

    path: str

    @property
    def subject(self) -> str:
        return f"local/{sha256(ascii(self.path).encode()).hexdigest()[:20]}"

    @property
    def title(self) -> str:
        return self.path


def stream_of(topic: Item | Folder) -> str:
    return mission_stream(topic) if isinstance(topic, Item) else f"mission/{topic.subject}"


class Remark(Record, tag="mission.said"):
    """An instruction, a comment, or a remark on a line."""

    by: str
    text: Text
    path: Text | None = None
    line: int | None = None
    id: int | None = None
    """GitHub's id of a review, or of a comment on a line. Such a remark gets a reply."""
    on_line: bool = False
    """Whether `id` is that of a comment on a line."""


class WorkRequest(Record, tag="mission.request"):
    """A maintainer's request for work: a command, a label, a review or a command-line task."""

    by: str
    place: Item | Folder
    """Where the request was made. The mission asks its questions there."""
    at: Time
    settings: FixSettings
    instructions: tuple[Remark, ...] = ()
    issue: IssueText | None = None
    on_pull_request: bool = False
    is_persons_own: bool = True
    """False for the answer "another round", which asks for nothing beyond the work in hand."""


class Ground(Record, tag="mission.ground"):
    """What a mission reads once, at its start: the first commit, and what people have written."""

    start: str
    author_writes: bool = True
    comments: tuple[Remark, ...] = ()
    pull_text: IssueText | None = None
    """The title and description, if the mission works on somebody's pull request."""


class BaseMerge(Record, tag="mission.base_merge"):
    """The base branch's commit that the unpublished work merges into the pull request's branch.

    Until it is pushed, that work is a single merge commit, which each new checkpoint replaces. So
    no commit with conflict markers reaches the branch.
    """

    sha: str
    conflicts: tuple[Text, ...]


class Checkpoint(Record, tag="mission.checkpoint"):
    """A commit that autoloop made of the agent's files."""

    number: int
    round: int
    parent: str
    sha: str
    published: bool = False
    unapproved: bool = False
    """It holds unattended work, and nobody has said yes to its files as they are in this commit."""
    merged: str | None = None
    """Its second parent, if it merges the base branch."""
    approval_recorded: bool = False
    """False if it was stored before `unapproved` existed, which then says nothing."""


class Checked(Record, tag="mission.checked"):
    """The result of one criterion's check."""

    outcome: Literal["met", "unmet", "unverified"]
    output: Words = ""


class CommandResult(Record, tag="mission.command_result"):
    """The result of one of the commands in `issues.fix.verify`."""

    command: str
    result: Checked


class Verification(Record, tag="mission.verification"):
    """The results of all checks on one commit, and what a person sees before approving it."""

    sha: str
    results: tuple[Checked, ...]
    """One result for each criterion, in the same order."""
    preview: Text
    """The summary and the diff of all work that is not published yet."""
    steers: bool = False
    """Whether the change could steer CI, reviews or agents, or would be hidden from `git status`.
    """
    leak: Text | None = None
    """A message that says where the commits hold a secret. Such work is never pushed."""
    missing: Text | None = None
    """A message that names the program which a check could not find. The mission halts with it."""
    commands: tuple[CommandResult, ...] = ()
    weakens_checks: bool = False
    """Whether the change touches an existing test, or a setting of tests or linters."""
    marked: tuple[Text, ...] = ()
    """The files that still hold the conflict markers of a merge. Such work is never pushed."""
    unsettled: bool = False
    """Whether a conflict that git can't mark, as in a binary file, was left as git left it."""


class CrossCheckVerdict(Record, tag="mission.verdict"):
    sha: str
    conclusion: Words
    review: Review


class Held(Record, tag="mission.held"):
    """An action that the guard holds back until a person says yes.

    It is also the purpose of the card that asks.
    """

    kind: Literal["command", "tool", "check"]
    request: Text
    explanation: Text
    other_checks: tuple[Text, ...] = ()
    """The further checks that the same question shows, and that its answer covers."""

    @property
    def requests(self) -> tuple[Text, ...]:
        return (self.request, *self.other_checks)


class Action(Record, tag="mission.action"):
    """An action that waits or waited for a person's approval, with its status and output."""

    held: Held
    status: Literal["pending", "allowed", "declined", "done"] = "pending"
    output: Words = ""


class GuardRefusal(Record, tag="mission.refusal"):
    action: Text
    reason: Text


class Cost(Record, tag="mission.cost"):
    turns: int = 0
    usd: float = 0
    unpriced: int = 0
    """How many of the turns reported no cost."""

    def usd_since(self, earlier: "Cost") -> float | None:
        """Return what the later turns cost, or None if none of them reported a cost."""
        priced = (self.turns - self.unpriced) - (earlier.turns - earlier.unpriced)
        return self.usd - earlier.usd if priced else None


class Repair(Record, tag="mission.repair"):
    """The repair that the mission's current work serves."""

    request: StartRepair
    alone: bool
    """The mission was begun for this repair, and ends with it."""
    cost_before: Cost
    approved_by: str | None = None
    """Who last answered the question whether to push. `Mission.consents` has the answer."""
    outcome: RepairOutcome | None = None
    has_request: bool = False
    """A person has asked for work meanwhile, which the agent does along with the repair."""


class Mission(Record, tag="mission"):
    number: int
    """The number of the input that began the mission."""
    first: WorkRequest
    """The request that began the mission."""
    latest: WorkRequest
    """The most recent request, whose settings apply."""
    instructions: tuple[Remark, ...]
    machine: str | None = None
    cost: Cost = Cost()

    phase: Phase = "preparing"
    reason: Words = ""
    in_step: bool = False
    """A step is under way, and the mission waits for its result."""
    halt: Words | None = None
    """Why the mission has halted. It goes on only when a person says so."""
    undo: int | None = None
    """The checkpoint that a person asked to go back to. 0 is the start."""

    wish: bool = False
    """A maintainer has asked for unattended mode. `unattended` says whether it is in force."""
    subscription: bool = False
    """One of the agents is billed by subscription, and so always works interactively."""
    unguarded: str | None = None
    """Why the agent may not work unattended."""
    worked_alone: bool = False
    """Some of the unpublished work was made while unattended mode was asked for."""

    ground: Ground | None = None
    prepared: bool = False
    asked_once: bool = False
    """The author has had its first turn: unattended, that is its one chance to ask questions."""
    criteria: tuple[Criterion, ...] | None = None
    decisions: tuple[Answer, ...] = ()
    actions: dict[int, Action] = field(default_factory=dict)
    """The held actions, by the number of the card that asks about each."""
    refusals: tuple[GuardRefusal, ...] = ()

    round: int = 0
    """The number of the current round of work. It is 0 during the analysis."""
    round_owed: bool = True
    """A person has asked for a round that has not begun yet."""
    round_open: bool = False
    """The agent has a turn to take in this round."""
    turns_in_round: int = 0
    asked_in_round: int = 0
    """The round in which a person last asked for work. `max_rounds` counts from there."""
    progress_in_round: int = 0
    """The last round that made a checkpoint, ran an approved command, or got a new request."""
    no_more_rounds: str | None = None
    """Why no further round may begin until a person asks for one."""

    base: str = ""
    """The latest commit that is on GitHub, or was applied to the checkout."""
    head: str = ""
    """The latest commit of the work."""
    dirty: bool = False
    """The worktree may differ from `head`."""
    checkpoints: tuple[Checkpoint, ...] = ()
    left_out: tuple[Text, ...] = ()
    """The paths that the agent changed and that no checkpoint may hold."""
    change: ChangeReport | None = None
    verification: Verification | None = None
    verdicts: dict[str, CrossCheckVerdict] = field(default_factory=dict)
    consents: dict[str, bool] = field(default_factory=dict)
    """The latest answer to the question whether to publish, under the commit that it was about."""
    pull: Item | None = None
    repair: Repair | None = None
    repaired: str = ""
    """The commit of the latest repair. Red CI starts no second one on it until a person retries."""
    merge: BaseMerge | None = None
    conclusion: Words = ""
    """The conclusion of the author's last turn of work, where a comment or a reply shows it."""
    unanswered: tuple[Remark, ...] = ()
    """The comments of reviews that await a reply."""
    replies: tuple[ReviewReply, ...] = ()
    answered_in_round: int = 0
    """The last round before the first of the unanswered comments."""

    @property
    def topic(self) -> Item | Folder:
        return self.first.place

    @property
    def stream(self) -> str:
        """The name of the mission's stream, which is also the name of its author's thread."""
        return stream_of(self.topic)

    @property
    def settings(self) -> FixSettings:
        return self.repair.request.settings if self.repair else self.latest.settings

    @property
    def place(self) -> Item | Folder:
        """Where the mission asks its questions."""
        return self.repair.request.pull if self.repair else self.latest.place

    @property
    def is_guest(self) -> bool:
        """Whether it works on somebody's pull request, and not on one that it opens itself."""
        return self.first.on_pull_request

    @property
    def has_comment(self) -> bool:
        """Whether a comment shows the mission. The delivery's own comment shows a mere repair."""
        return isinstance(self.topic, Item) and not (self.repair and self.repair.alone)

    @property
    def unattended(self) -> bool:
        return self.wish and not self.subscription and not self.unguarded

    @property
    def start(self) -> str:
        return self.ground.start if self.ground else ""

    @property
    def results(self) -> tuple[Checked, ...]:
        """The results of the checks on `head`.

        It is empty if only an earlier commit was verified.
        """
        known = self.verification
        return known.results if known and known.sha == self.head else ()

    @property
    def command_results(self) -> tuple[CommandResult, ...]:
        """The results of `issues.fix.verify` on `head`."""
        known = self.verification
        return known.commands if known and known.sha == self.head else ()

    def commands_that_are(self, outcome: str) -> int:
        return sum(each.result.outcome == outcome for each in self.command_results)

    @property
    def unmet(self) -> int:
        criteria = sum(result.outcome == "unmet" for result in self.results)
        return criteria + self.commands_that_are("unmet")

    @property
    def unproven(self) -> int:
        """How many criteria have a check that could not be run, or that proved nothing."""
        pairs = zip(self.criteria or (), self.results, strict=False)
        return self.commands_that_are("unverified") + sum(
            bool(criterion.check) and result.outcome == "unverified" for criterion, result in pairs
        )

    @property
    def current_verdicts(self) -> dict[str, CrossCheckVerdict]:
        """The verdicts on `head` by the agents that the settings name for the cross-check."""
        found = {agent: self.verdicts.get(agent) for agent in self.settings.cross_check}
        return {
            agent: verdict
            for agent, verdict in found.items()
            if verdict and verdict.sha == self.head
        }

    def actions_that_are(self, status: str, *kinds: str) -> dict[int, Held]:
        """Return the actions with this status, by card. If kinds are given, return only those."""
        return {
            card: action.held
            for card, action in self.actions.items()
            if action.status == status and (not kinds or action.held.kind in kinds)
        }


class Missions(Record, tag="missions"):
    """The state of a stream. An issue or a checkout has at most one mission at a time."""

    current: Mission | None = None
    wish: bool = False
    """Unattended mode was asked for while there was no mission. The next one starts in it."""


def current_mission(state: State) -> Mission | None:
    assert isinstance(state.own, Missions)
    return state.own.current
