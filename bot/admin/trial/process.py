"""The process behind `autoloop try`. It queues one run, to ask a question or to review."""

from kernel import threads
from kernel.records import Fact, Input, Topic
from kernel.state import Job
from kernel.turn import Turn

STREAM = "trial"


class Trial(Topic, Input, tag="trial"):
    agent: str
    review: bool = False

    @property
    def subject(self) -> str:
        return STREAM


class TrialProcess:
    initial = Trial("")

    def evolve(self, state: Trial, fact: Fact) -> Trial:
        return state

    def decide(self, turn: Turn[Trial], input: Input) -> None:
        if isinstance(input, Trial):
            job = Job(input.agent, "rule", input)
            if input.review:
                job = Job(input.agent, "review", input, needs_report=True)
            threads.queue(turn, STREAM, input, job)

    def react(self, turn: Turn[Trial], fact: Fact) -> None:
        pass
