"""Gives each due effect a Procrastinate job, which carries it to a machine. For PostgreSQL only.

A job is never retried. It is deleted, and an effect that is still due then gets a new job. An
effect that is not yet due has no job, since a delayed job would hold up its lane.

Only one effect of a lane has a job at a time. Jobs are done in the order of their creation, so an
effect whose job is deleted, as at a stop, would otherwise fall behind the rest of its lane.
"""

from collections.abc import Collection
from hashlib import sha256

from procrastinate import SyncPsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job
from procrastinate.manager import JobManager
from sqlalchemy import Connection, bindparam, column, exists, select, table

from bot.store.database import Unavailable
from bot.store.envelopes import Claim
from bot.store.outbox import claim_of
from bot.store.tables import EFFECTS
from kernel.records import Time
from kernel.threads import RunAgent

_AT_ONCE = 500
_JOBS = table("procrastinate_jobs", column("id"), column("queue_name"))
_CARRIED = EFFECTS.alias("carried")
_LANE_HAS_A_JOB = exists().where(
    _CARRIED.c.stream == EFFECTS.c.stream,
    _CARRIED.c.lane == EFFECTS.c.lane,
    _CARRIED.c.job == _JOBS.c.id,
)
_WITHOUT_A_JOB = (
    select(EFFECTS)
    .where(EFFECTS.c.due <= bindparam("now"), ~_LANE_HAS_A_JOB)
    .order_by(EFFECTS.c.due, EFFECTS.c.id)
)
_ASSIGN = EFFECTS.update().where(EFFECTS.c.id == bindparam("with_id"))
_MANAGER = JobManager(SyncPsycopgConnector())


def queue_name(agents: bool, machine: str | None = None) -> str:
    """Name the queue for agent runs or for other effects: one machine's, or the shared one."""
    kind = "agents" if agents else "effects"
    # A machine's name may be in any script, and a queue's has room for 40 bytes.
    return f"{kind}@{sha256(machine.encode()).hexdigest()[:16]}" if machine else kind


def is_run(claim: Claim) -> bool:
    return isinstance(claim.effect, RunAgent)


def any_without_a_job(connection: Connection, now: Time) -> bool:
    return connection.execute(_WITHOUT_A_JOB.limit(1), {"now": now}).first() is not None


def enqueue(connection: Connection, now: Time, streams: Collection[str] | None = None) -> None:
    """In the caller's transaction, give a job to the first due effect of each lane with none."""
    found = _WITHOUT_A_JOB.limit(_AT_ONCE)
    found = found if streams is None else found.where(EFFECTS.c.stream.in_(streams))
    firsts: dict[tuple[str, str], Claim] = {}
    for row in connection.execute(found, {"now": now}):
        firsts.setdefault((row.stream, row.lane), claim_of(row))
    claims = list(firsts.values())
    if not claims:
        return
    raw = connection.connection.driver_connection
    try:
        jobs = _MANAGER.batch_defer_jobs([_job_for(claim) for claim in claims], raw)
    except ConnectorException as error:
        raise Unavailable(f"The job queue can't be written: {error.__cause__}.") from error
    pairs = zip(claims, jobs, strict=True)
    connection.execute(_ASSIGN, [{"with_id": claim.id, "job": job.id} for claim, job in pairs])


def carried_by(connection: Connection, jobs: Collection[Job]) -> list[Claim]:
    """Return the effects that these jobs carry, except those that were cancelled meanwhile."""
    ids = [job.task_kwargs["effect"] for job in jobs]
    found = select(EFFECTS).where(EFFECTS.c.id.in_(ids), EFFECTS.c.job.in_([j.id for j in jobs]))
    return [claim_of(row) for row in connection.execute(found.order_by(EFFECTS.c.job))]


def queues_in_use(connection: Connection) -> set[str]:
    return set(connection.scalars(select(_JOBS.c.queue_name).distinct()))


def _job_for(claim: Claim) -> Job:
    return Job(
        task_name=claim.effect.tag,
        task_kwargs={"effect": claim.id},
        queue=queue_name(is_run(claim), claim.effect.machine),
        lock=f"{claim.stream}\n{claim.effect.lane}",
        queueing_lock=None,
    )
