"""The prompt for a rule's agent."""

from collections.abc import Sequence
from pathlib import Path

from bot.agents.prompt import Identifier, Trusted, paragraphs
from bot.settings.rules_schema import Rules, RuleSettings
from bot.settings.skills import PLACES
from kernel.events import Event

_EVENTS_NAMED = 20

_RULE = Trusted('The operator\'s rule "$name" has started you.')
_SKILL = Trusted("""\
Follow the skill "$skill": the folder of that name, with a SKILL.md, in your working directory,
or there under skills, $places.""")
_PERSONAL_SKILL = Trusted('Follow the skill "$skill": first read $folder/SKILL.md.')
_NO_TASK = Trusted("Look into what has happened, and report what you find.")
_EVENTS = Trusted("""\
New events: $count. They are in the data file under `events`, and those of this thread's previous
run under `earlier`.""")
_ASK_FIRST = Trusted("""\
Before any of these, stop and ask, with "approval": true: $kinds. Decide the rest yourself.""")
_REPOSITORY = Trusted("""\
Your working directory is a checkout of $repo. You can't commit or push. If you change files and
finish with no question, autoloop proposes the change as a draft pull request.""")
_UNATTENDED = Trusted("""\
You work unattended. A question that is no approval gets the option that you recommend.""")

_KEYS = Trusted("""\
- In "ask" and "notice", a "key" keeps one that is still open from being sent again. An "about" in
  "ask" comes back to you with the answer. "fyi": true marks a notice that needs no action.
- "resolve": [{"card", "reason"}], to close cards under `open` that you found to be settled.
- "later": [{"key", "at": ISO time with zone, "about"}] to be woken then, or [{"key", "cancel":
  true}]. Set a timer instead of waiting. The data file's `now` is the operator's time.""")
_EMITS = Trusted("""\
- "events": [{"id", "type", "subject", "summary", "detail", "link"}], to raise events of the types
  $types. An id counts once. A subject has only letters, digits and #._:/@-.""")
_CHANGE = Trusted('- "change": {"title", "body"}, for the pull request, if you changed files.')


def task_of(
    rules: Rules,
    rule: RuleSettings,
    events: Sequence[Event],
    alone: bool,
    skill_folder: Path | None = None,
) -> Trusted:
    listed = (_EVENTS.fill(count=len(events)), *map(_name, events[-_EVENTS_NAMED:]))
    kinds = Trusted("; ".join(rules.ask_first))
    return paragraphs(
        _RULE.fill(name=Trusted(rule.name)),
        _skill(rule.skill, skill_folder) if rule.skill else None,
        Trusted(rule.prompt) if rule.prompt else None,
        None if rule.prompt or rule.skill else _NO_TASK,
        _lines(*listed) if events else None,
        _REPOSITORY.fill(repo=Trusted(rule.repo)) if rule.repo else None,
        _ASK_FIRST.fill(kinds=kinds) if rules.ask_first else None,
        _UNATTENDED if alone else None,
    )


def keys_of(rule: RuleSettings) -> Trusted:
    emits = _EMITS.fill(types=Trusted(", ".join(rule.emits.types))) if rule.emits else None
    return _lines(_KEYS, emits, _CHANGE if rule.repo else None)


def _skill(name: str, folder: Path | None) -> Trusted:
    if folder:
        return _PERSONAL_SKILL.fill(skill=Trusted(name), folder=Trusted(str(folder)))
    return _SKILL.fill(skill=Trusted(name), places=Trusted(" or ".join(PLACES)))


def _name(event: Event) -> Trusted:
    return Trusted("- $type $subject $link").fill(
        type=Identifier("type", event.type),
        subject=Identifier("subject", event.subject) if event.subject else Trusted(""),
        link=Identifier("link", event.link) if event.link else Trusted(""),
    )


def _lines(*parts: Trusted | None) -> Trusted:
    return Trusted("\n".join(part.text.rstrip() for part in parts if part))
