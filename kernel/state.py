"""What the kernel remembers of a stream. Finished work leaves the state and stays in the log."""

from dataclasses import field
from typing import Literal

from kernel.records import Record, Time, Topic
from kernel.text import Text, Words

Audience = Literal["maintainers", "reporter"]


class Job(Record, tag="job"):
    """What an agent is to do, and which budgets and pauses apply to that work."""

    agent: str
    task: str
    """The process's name for the kind of work. The kernel only passes it on."""
    brief: Record
    """The process's own description of the work, from which workspace and prompt are made."""
    repo: str | None = None
    """The repository as `owner/name`, for budgets and pauses."""
    stranger: str | None = None
    """Who caused the work, if that is someone without write access."""
    sweep: bool = False
    """True for backlog work, which starts last and counts only against the day's budget."""
    group: str | None = None
    group_limit: int = 1
    """How many runs of the group may be under way at once."""
    rule: str | None = None
    keep: bool = False
    """The thread stays open between runs, and each run continues the session of the last."""
    unattended: bool = False
    """Questions that are not approvals are decided without asking."""
    needs_report: bool = False
    """If true, a run fails when its receipt lacks the report that its task calls for."""
    beside: str | None = None
    """Another thread of the stream whose files this job reads. Both run on the same machine."""


class Question(Record, tag="question"):
    title: Words
    text: Words = ""
    options: tuple[Words, ...] = ()
    recommend: int = 0
    audience: Audience = "maintainers"
    approval: bool = False
    """An approval is never decided automatically, and needs an answerer whose identity is known."""
    key: str | None = None
    about: Words | None = None


class Notice(Record, tag="notice"):
    title: Words
    text: Words = ""
    key: str | None = None
    fyi: bool = False
    """True if nobody has to act on it. Such a notice does not stay open."""
    alarm: bool = False
    """True for a warning from the service itself, which no setting silences."""


class Card(Record, tag="card"):
    """A question or a notice that is put before a person."""

    number: int
    topic: Topic
    content: Question | Notice
    thread: str | None = None
    purpose: Record | None = None
    """Tells the process that opened the card what the answer is for. A card without a purpose is an
    agent's own, and its answer resumes the agent's thread.
    """
    group: str | None = None


class Answer(Record, tag="answer"):
    card: int | None
    """The card's number, or None if the question was decided without asking."""
    question: Question
    choice: int | None
    text: Text | None
    by: str
    at: Time


class Timer(Record, tag="timer"):
    key: str
    at: Time
    about: Words | None = None


class Hold(Record, tag="hold"):
    """Why a run may not start yet."""

    kind: Literal["thread", "retry", "stopped", "budget", "pause", "machine"]
    reason: str
    until: Time | None = None


class Session(Record, tag="session"):
    agent: str
    id: str


class Run(Record, tag="run"):
    number: int
    job: Job
    hops: int
    attempt: int = 0
    active: bool = False
    hold: Hold | None = None
    answers: tuple[Answer, ...] = ()
    timers: tuple[Timer, ...] = ()
    rewrites: int = 0
    unreadable: Words | None = None
    """What was wrong with the receipt, when the next attempt is only to write it again."""
    fallback: Record | None = None
    """During a rewrite, what could be read of the first receipt. It stands if the rewrite fails."""
    interrupted: bool = False
    """Whether the last attempt met a temporary error, and left its session to the next."""

    @property
    def resumes(self) -> bool:
        """Whether the run continues the session and the worktree of the thread's last run."""
        return bool(self.job.keep or self.answers or self.timers or self.unreadable)


class Thread(Record, tag="thread"):
    """A series of runs, one at a time, that share a session and a worktree."""

    name: str
    """The name is unique across streams, because the worktree and session files are found by it."""
    topic: Topic
    job: Job
    hops: int
    runs: tuple[Run, ...] = ()
    """The run that is active or next to start, and at most one that waits behind it."""
    session: Session | None = None
    timers: dict[str, Timer] = field(default_factory=dict)
    decided: tuple[Answer, ...] = ()
    """The latest answers, which are repeated to an agent that has lost its session."""
    failures: int = 0
    last_error: Words | None = None
    machine: str | None = None
    """The machine that holds its worktree and session, once a run has left some."""


class KernelState(Record, tag="desk"):
    """The kernel's half of a stream's state: its open threads and cards."""

    threads: dict[str, Thread] = field(default_factory=dict)
    cards: dict[int, Card] = field(default_factory=dict)

    def find_run(self, number: int) -> tuple[Thread, Run] | None:
        for thread in self.threads.values():
            for run in thread.runs:
                if run.number == number:
                    return thread, run
        return None

    def questions(self, thread: str) -> list[Card]:
        """Return the thread's open questions."""
        return [
            card
            for card in self.cards.values()
            if card.thread == thread and isinstance(card.content, Question)
        ]


class State(Record, tag="state"):
    """A stream's whole state. The kernel's half is stored under the name `desk`."""

    desk: KernelState
    own: Record
    """The half that belongs to the stream's process."""
