"""What a mission's agents are told."""

from bot.agents.prompt import Identifier, Trusted, paragraphs
from pipeline.mission.state import Mission
from pipeline.places import Item

_ISSUE = Trusted("""\
The task is issue #$number of $repository: see `issue` in your input, and a maintainer's
`instructions`. The code is in your working directory.""")

_LOCAL = Trusted("""\
The task is in `instructions` in your input. The code is in your working directory.""")

_ANALYSE = Trusted("""\
Analyse it, and change nothing yet. Read the code, and state the criteria by which the work will be
accepted: few, and each about behaviour. Wherever a command can show that one is met, give it as its
`check`. autoloop will run that itself after each round, in the project's root. It should fail today
and pass once the work is done, and it may be a test that you have yet to write.""")

_CHECKS = Trusted("""\
A check is best one plain build, test or reading command, such as `pytest tests/test_cart.py`,
`npm test` or `grep -q word file`, with no pipe, chain or redirect. Any other may not be run.""")

_ONE_CHANCE = Trusted("""\
The work will be unattended. This turn is the only one in which a person answers you, so ask all
that matters now.""")

_WORK = Trusted("""\
This is round $round. Change the files so that every one of the `criteria` is met. From the second
round on, each has the `result` of its check, `findings` are what other agents object to, and the
last `instructions` are the newest. People may have changed the files or taken work back since your
last turn. Mend the cause, and never weaken a check. Don't commit or push: autoloop does that.
`actions` tells what people said to what the guard held back: do an `allowed` one now, exactly as
written, and do without a `declined` one.""")

_ALONE = Trusted("""\
This is unattended. Only plain build, test and reading commands run. If you ask a question, the
option that you recommend is taken and recorded.""")

_CROSS_CHECK = Trusted("""\
Another agent has done it: `diff` is its change, which is applied there. Read, and change nothing.
Judge for yourself whether each of the `criteria` is met, above all those with no `check`, whether a
check was weakened so as to pass, and whether anything else breaks. A finding is blocking only if
the change must not be accepted with it.""")

CRITERIA = Trusted("""\
- "criteria": up to 20 of {"text", "check": a command or null}. It is required unless you ask. Give
  all of them each time.""")

CHANGE = Trusted("""\
- "change": {"title", "body"}, which describe the whole change so far, for its pull request.""")

REVIEW = Trusted("""\
- "review": {"verdict": "pass" or "block", "findings": [{"path", "line", "text", "blocking"}]}. It
  is required.""")


def analyse(it: Mission) -> Trusted:
    pace = _ALONE if it.asked_once else _ONE_CHANCE
    return paragraphs(_task(it), _ANALYSE, _CHECKS, pace if it.unattended else None)


def work(it: Mission) -> Trusted:
    return paragraphs(_task(it), _WORK.fill(round=it.round), _ALONE if it.unattended else None)


def cross_check(it: Mission) -> Trusted:
    return paragraphs(_task(it), _CROSS_CHECK)


def _task(it: Mission) -> Trusted:
    if not isinstance(issue := it.topic, Item):
        return _LOCAL
    return _ISSUE.fill(number=issue.number, repository=Identifier("repository", issue.repo.name))
