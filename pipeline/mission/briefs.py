"""The jobs that a mission gives to agents."""

from kernel.records import Record
from kernel.state import Job
from pipeline.mission.state import Mission
from pipeline.places import Item


class MissionBrief(Record, tag="mission.brief"):
    """The run takes the rest from the mission, as that stands when the run starts."""

    stream: str


class CrossCheckBrief(Record, tag="mission.cross_check_brief"):
    stream: str
    sha: str


def author_job(it: Mission) -> Job:
    """One thread and one session for the analysis and for every round."""
    return Job(
        it.settings.agent,
        "work" if it.round else "analyse",
        MissionBrief(it.stream),
        _repository(it),
        keep=True,
        unattended=it.unattended and it.asked_once,
        needs_report=it.criteria is None,
    )


def cross_check_job(it: Mission, agent: str) -> Job:
    return Job(
        agent,
        "cross_check",
        CrossCheckBrief(it.stream, it.head),
        _repository(it),
        unattended=it.unattended,
        needs_report=True,
        beside=it.stream,
    )


def _repository(it: Mission) -> str | None:
    place = it.latest.place
    return place.repo.name if isinstance(place, Item) else None
