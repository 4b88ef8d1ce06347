"""Matches the jobs that a run lists with those that its workflow file declares.

GitHub lists a job under its `name:`, with expressions filled in, and never under its key. It adds
` (VALUES)` for each job of a matrix, and ` / JOB` for each job of a reusable workflow.
"""

import re
from fnmatch import fnmatchcase

from pipeline.delivery.deploy_observation import DeclaredJob, DeployRun, Job, WorkflowFile

_EXPRESSION = re.compile(r"\$\{\{.*?\}\}")
_TROUBLE = r" *(failure|cancelled)\(\) *"
_AFTER_TROUBLE = re.compile(rf"(\$\{{\{{)?({_TROUBLE}\|\|)*{_TROUBLE}(&&[^|]*|\}}\}})?")
_SOUNDS_LIKE_A_ROLLBACK = re.compile(r"roll[ _-]?back|revert|undo", re.IGNORECASE)
_MENTIONS_TROUBLE = re.compile(r"failure|cancelled|!= *'success'")


def covers(name: str, listed: str) -> bool:
    """Say whether a job that is declared as `name` can be listed as `listed`."""
    literals = (re.sub(r"([*?\[])", r"[\1]", part) for part in _EXPRESSION.split(name))
    pattern = "*".join(literals)
    return any(fnmatchcase(listed, pattern + ending) for ending in ("", " (*", " / *"))


def declarations(run: DeployRun, job: Job) -> list[DeclaredJob]:
    """Return the declarations that this job may come from. Names need not be unique."""
    declared = run.file.jobs if run.file else ()
    exact = [each for each in declared if each.name == job.name]
    matching = [each for each in declared if covers(each.name, job.name)]
    return exact or [each for each in matching if "${{" not in each.name] or matching


def jobs_named(run: DeployRun, name: str) -> list[Job]:
    """Return the jobs that the setting `deploy.job` means, by their listed name or their key."""
    return [
        job
        for job in run.jobs
        if covers(name, job.name) or any(each.key == name for each in declarations(run, job))
    ]


def all_listed(run: DeployRun, name: str) -> bool:
    """Say whether all jobs of this name are listed. A job behind `needs:` is listed late."""
    if run.finished:
        return True
    listed = jobs_named(run, name)
    in_file = run.file.jobs if run.file else ()
    declared = [each for each in in_file if name == each.key or covers(name, each.name)]
    # A listed job may be a namesake that runs first, as the deploy to staging does.
    sources = [each for job in listed for each in declarations(run, job)]
    if declared and set(sources) != set(declared):
        return False
    reusable = any(" / " in job.name and job.name != name for job in listed)
    return not reusable and len(listed) >= max(len(declared), 1)


def may_have_job(file: WorkflowFile, name: str) -> bool:
    return not file.jobs or any(
        name == each.key or covers(each.name, name) or covers(name, each.name) for each in file.jobs
    )


def runs_only_after_trouble(run: DeployRun, job: Job) -> bool:
    """Say whether the job's `if:` needs a failure or a cancellation, as a roll-back's does."""
    declared = declarations(run, job)
    return bool(declared) and all(_AFTER_TROUBLE.fullmatch(each.condition) for each in declared)


def rollbacks_of(run: DeployRun, name: str) -> list[str]:
    """Return the keys of the jobs that would roll back the job that `deploy.job` names.

    Such a job says so in its name, runs only after trouble, and comes after the named job with no
    deploy to another environment between them.
    """
    declared = run.file.jobs if run.file else ()
    named = {each for job in jobs_named(run, name) for each in declarations(run, job)}
    here = {"", *(each.environment.casefold() for each in named)}
    elsewhere = {
        each for each in _after(declared, named) if each.environment.casefold() not in here
    }
    later = _after(declared, named) - elsewhere - _after(declared, elsewhere)
    return sorted(
        each.key
        for each in later
        if _SOUNDS_LIKE_A_ROLLBACK.search(f"{each.key} {each.name}")
        and _MENTIONS_TROUBLE.search(each.condition)
    )


def _after(declared: tuple[DeclaredJob, ...], first: set[DeclaredJob]) -> set[DeclaredJob]:
    """Return the jobs that need one of `first`, directly or through others."""
    found: set[DeclaredJob] = set()
    keys = {each.key for each in first}
    while more := {each for each in declared if keys.intersection(each.needs)} - found:
        found |= more
        keys = {each.key for each in more}
    return found


def environments_of(run: DeployRun, job: Job) -> set[str]:
    """Return the environments that the job may name, in lower case.

    The empty string stands for no environment, or for a computed one.
    """
    named = [each.environment.casefold() for each in declarations(run, job)]
    return {"" if "${{" in name else name for name in named} or {""}
