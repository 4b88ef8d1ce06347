"""What keeps a pull request from being merged until a person acts, and how to say so."""

from pipeline.delivery.observation import BeforeMerge, PullObservation
from pipeline.delivery.verdicts import Blocked, code, count, names
from pipeline.settings import MergeMethod


def find_obstacle(
    observation: PullObservation, before: BeforeMerge, method: MergeMethod
) -> Blocked | None:
    """Return an obstacle that the author can remove while review and checks are still running."""
    pull, protection = observation.pull, before.protection
    if pull.draft:
        return Blocked(
            "It is a draft. Mark it ready for review; delivery goes on by itself.", on="draft"
        )
    if pull.mergeable is False:
        return Blocked(
            f"It has conflicts with {code(pull.base)}. Resolve them and push.", on="conflict"
        )
    if reason := _explain_base(pull.base, before):
        return Blocked(reason, on="base")
    if method not in protection.methods and not protection.queue:
        reason = (
            f"The repository doesn't allow the method `{method}`, which autoloop is set to use. "
            "Ask a maintainer to change `deliver.merge.method` in `.github/autoloop.yml`."
        )
        return Blocked(reason, on="settings")
    if before.skip_marker:
        return Blocked(explain_skip_marker(before.skip_marker, protection.queue))
    return None


def _explain_base(base: str, before: BeforeMerge) -> str | None:
    below = before.base_pull
    if below and below.closed_at is not None:
        return (
            f"Its base {code(base)} is the branch of #{below.number}, which was "
            f"{'merged' if below.merged else 'closed'}, so a merge there would not reach "
            f"{code(below.base)}. Change the base and add the label again. "
            f"If {code(base)} is a lasting branch, protect it instead."
        )
    if before.stacked:
        which = f"#{below.number}, which is open" if below else "another open pull request"
        return f"It is stacked on {which}. Deliver that one, and this one follows."
    return None


def find_objection(observation: PullObservation, before: BeforeMerge) -> Blocked | None:
    """Return a writer's request for changes, or a lack of approvals that GitHub could count."""
    objectors = _reviewers(before, "CHANGES_REQUESTED")
    if against := [who for who in objectors if who in observation.writers]:
        return Blocked(
            f"{', '.join(against)} requested changes. It goes on at their approval.", on="objection"
        )
    writers, apps = _approvers(observation, before)
    has, needs = len(writers) + len(apps), before.protection.approvals
    if has < needs:
        return Blocked(
            f"The protection of {code(observation.pull.base)} wants {count(needs, 'approval')}, "
            f"and it has {has}. Ask someone with write access to approve it; "
            "delivery then goes on by itself.",
            on="reviews",
        )
    return None


def doubt_approvals(observation: PullObservation, before: BeforeMerge) -> str | None:
    """Return what to say if GitHub's rules hold a pull request that needs an app's approval.

    GitHub counts the approval of an app that can write, and doesn't tell which apps can.
    """
    writers, apps = _approvers(observation, before)
    needs = before.protection.approvals
    if len(writers) >= needs or not apps:
        return None
    return (
        f"The rules of {code(observation.pull.base)} are not met. They want "
        f"{count(needs, 'approval')}, and GitHub may not count that of {names(apps)}. "
        "Ask someone with write access to approve it."
    )


def _approvers(observation: PullObservation, before: BeforeMerge) -> tuple[list[str], list[str]]:
    """Return the people with write access who have approved, and the apps that have."""
    approvers = _reviewers(before, "APPROVED")
    apps = [who for who in approvers if who.endswith("[bot]")]
    return [who for who in approvers if who in observation.writers and who not in apps], apps


def _reviewers(before: BeforeMerge, opinion: str) -> list[str]:
    return sorted(who for who, said in before.opinions.items() if said == opinion)


def explain_skip_marker(marker: str, queue: bool) -> str:
    author = "GitHub's merge queue writes that message" if queue else "A rebase keeps that message"
    return (
        f"The merged commit would have {code(marker)} in its message, which keeps the deploy from "
        f"starting. {author}, so remove the marker from the pull request's commits"
        f"{', title and description' if queue else ''}."
    )


def explain_queue_refusal(refusal: str) -> str | None:
    if "not accessible by integration" not in refusal:
        return None
    return (
        "GitHub doesn't let the App change the merge queue. "
        "The App's owner can grant it the permission “Merge queues: read and write”."
    )
