"""Answers to `/autoloop ask`: an agent reads the code, and its last message is posted as the reply.

Each issue or pull request has one stream, and each question a thread of its own. The stream keeps
no state but those threads.
"""

from typing import assert_never

from kernel import facts as kernel
from kernel import threads
from kernel.records import Effect, Fact, Input, Record
from kernel.state import Job
from kernel.text import Read, Text
from kernel.turn import Turn
from pipeline import commands
from pipeline.comments.records import Commanded, Comment, accept, decline
from pipeline.places import Steer
from pipeline.settings import BadSettings, Settings

NOBODY_ANSWERS = (
    "No agent is set up to answer here. Name one as `issues.fix.agent` in `.github/autoloop.yml`."
)


class AskBrief(Record, tag="ask.brief"):
    comment: Comment
    question: Text


class AgentAnswer(Record, tag="ask.answer"):
    text: Text


class VetAgent(Effect, tag="ask.vet"):
    """Find out whether the operator has this agent, and lets the repository use it."""

    brief: AskBrief
    agent: str
    named: bool
    """False if the repository names no agent, and this is only the usual reviewer."""

    @property
    def key(self) -> str:
        return f"vet/{_name_of(self.brief)}"


class AgentVetted(Input, tag="ask.vetted"):
    brief: AskBrief
    agent: str
    problem: str | None


class PostAnswer(Effect, tag="ask.post"):
    brief: AskBrief
    agent: str
    answer: Text

    @property
    def key(self) -> str:
        return f"answer/{_name_of(self.brief)}"


class Answered(Fact, tag="ask.answered"):
    agent: str
    asked_by: str


class NoState(Record, tag="ask.state"):
    pass


class AskProcess:
    initial = NoState()

    def evolve(self, state: NoState, fact: Fact) -> NoState:
        return state

    def decide(self, turn: Turn[NoState], input: Input) -> None:
        match input:
            case Commanded(command=command):
                assert isinstance(command, commands.AskStreamCommand), "The router sends no other."
                _obey(turn, input, command)
            case AgentVetted(brief=brief, problem=str(problem)):
                decline(turn, brief.comment, problem)
            case AgentVetted(brief=brief, agent=agent):
                item = brief.comment.item
                accept(turn, brief.comment, commands.AskCommand(brief.question))
                job = Job(agent=agent, task="ask", brief=brief, repo=item.repo.name)
                threads.queue(turn, f"{turn.stream}/{_name_of(brief)}", item, job)
            case Steer(wish="stop", by=by):
                _stop(turn, by)
            case Steer(wish="retry", by=by):
                _retry(turn, by)
            case _:
                pass  # An effect was given up, and the kernel has told the operator.

    def react(self, turn: Turn[NoState], fact: Fact) -> None:
        if not isinstance(fact, kernel.RunFinished):
            return
        brief, answer = fact.job.brief, fact.receipt.report
        if isinstance(brief, AskBrief) and isinstance(answer, AgentAnswer):
            turn.record(brief.comment.item, Answered(fact.job.agent, brief.comment.by))
            turn.order(PostAnswer(brief, fact.job.agent, answer.text))


def narrate(fact: Fact, read: Read) -> str | None:
    return f"{fact.agent} answered {fact.asked_by}." if isinstance(fact, Answered) else None


def _obey(turn: Turn[NoState], commanded: Commanded, command: commands.AskStreamCommand) -> None:
    comment, settings = commanded.comment, commanded.settings
    match command:
        case commands.AskCommand(question=question):
            if isinstance(settings, BadSettings):
                decline(turn, comment, settings.problem)
            elif agent := _named_agent(settings):
                turn.order(VetAgent(AskBrief(comment, question), agent, named=True))
            elif settings.deliver.review:
                turn.order(VetAgent(AskBrief(comment, question), "reviewer", named=False))
            else:
                decline(turn, comment, NOBODY_ANSWERS)
        case commands.StopCommand():
            accept(turn, comment, command)
            _stop(turn, comment.by)
        case commands.RetryCommand():
            if _retry(turn, comment.by):
                accept(turn, comment, command)
            else:
                decline(turn, comment, "The answer is on its way, and has not failed.")
        case _:
            assert_never(command)


def _named_agent(settings: Settings) -> str | None:
    """Return the fixing agent, or else the reviewer, if the repository names one."""
    if settings.fix:
        return settings.fix.agent
    return settings.deliver.review.agent if settings.deliver.review else None


def _stop(turn: Turn[NoState], by: str) -> None:
    for name in turn.desk.threads:
        threads.stop(turn, name, f"{by} stopped it.")


def _retry(turn: Turn[NoState], by: str) -> bool:
    retried = [threads.retry(turn, name, by) for name in turn.desk.threads]
    return any(retried)


def _name_of(brief: AskBrief) -> str:
    """Name a question. One comment may hold several."""
    return f"{brief.comment.key}-{brief.question.digest[:8]}"
