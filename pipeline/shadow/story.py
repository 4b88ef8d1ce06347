"""Shadow mode's facts, as `why` tells them."""

from kernel.records import Fact
from kernel.text import Read
from pipeline.delivery import story
from pipeline.delivery.facts import Judged
from pipeline.shadow.records import Shadowed, Watching


def narrate(fact: Fact, read: Read) -> str | None:
    match fact:
        case Watching(since=since):
            return f"The repository is {'no longer ' if since is None else ''}in shadow mode."
        case Shadowed(shadow=shadow):
            it = shadow.delivery
            reviewed = it.reviewed if fact.before.review != it.steps.review else None
            changes = reviewed, Judged(it.number, it.steps, fact.before, it.judged_at), it.ended
            told = [*fact.news, *(story.narrate(each, read) for each in changes if each)]
            return f"(shadow) {said}" if (said := " ".join(filter(None, told))) else ""
    return None
