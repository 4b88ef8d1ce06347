"""Which failed jobs are re-run, what the delivery shows meanwhile, and what is called flaky."""

from dataclasses import replace

import pytest

from pipeline.commands import RetryCommand
from pipeline.comments.records import PostReply
from pipeline.delivery.check_observation import Check, WorkflowRun
from pipeline.delivery.notify import Notify
from pipeline.delivery.rerun import SECONDS_TO_START, Rerun, RerunFailed
from pipeline.settings import RerunSettings
from tests.pipeline.delivery.stream import START, Stream

ANY = RerunSettings()
RUN = WorkflowRun("ci", "failure", id=7, identity="ci", suite=70, started_at=START - 50)


def job(name="e2e", state="failure", id=1, suite=70):
    return Check(name, state, id=id, app=9, suite=suite, at=START - 10)


def attempt(number, state):
    return (replace(RUN, attempt=number, state=state, started_at=START),)


def failing(rerun=ANY, checks=None, workflows=(RUN,), settings=(), **shown):
    stream = Stream(rerun=rerun, **dict(settings))
    return stream.labelled(checks=checks or (job(),), workflows=workflows, **shown)


def reruns(pull):
    return [(effect.run, effect.attempt) for effect in pull.stream.ordered(Rerun)]


def replies(pull):
    return " ".join(effect.text for effect in pull.stream.ordered(PostReply))


@pytest.mark.parametrize(
    ("case", "is_rerun", "status"),
    [
        ({}, True, "waiting"),
        ({"rerun": None}, False, "blocked"),
        ({"rerun": RerunSettings(("e2e*",))}, True, "waiting"),
        ({"rerun": RerunSettings(("e2e",)), "checks": (job("e2e (3.12)"),)}, True, "waiting"),
        ({"rerun": RerunSettings(("unit",))}, False, "blocked"),
        ({"rerun": RerunSettings(("e2e",)), "checks": (job(), job("all", id=2))}, True, "waiting"),
        ({"checks": (job("ci / e2e"),)}, True, "waiting"),
        ({"checks": (job(state="timed_out"),)}, True, "waiting"),
        ({"workflows": (replace(RUN, state="pending"),)}, False, "waiting"),
        ({"workflows": (replace(RUN, state="startup_failure"),)}, False, "blocked"),
        ({"workflows": (replace(RUN, state="action_required"),)}, False, "blocked"),
        ({"workflows": attempt(2, "failure")}, False, "blocked"),
        ({"workflows": attempt(2, "failure"), "rerun": RerunSettings(times=2)}, True, "waiting"),
        ({"workflows": (replace(RUN, id=6, suite=60, attempt=2), RUN)}, False, "blocked"),
        ({"workflows": ()}, False, "blocked"),
        ({"workflows": (replace(RUN, event="workflow_dispatch"),)}, False, "blocked"),
        ({"workflows": (replace(RUN, event="release"),)}, False, "blocked"),
        ({"failing_on_base": ("e2e",)}, False, "blocked"),
        ({"checks": (job(), job("lint", id=2)), "failing_on_base": ("lint",)}, False, "blocked"),
        ({"checks": (job(), Check("other service", "failure"))}, True, "blocked"),
    ],
)
def test_what_is_rerun(case, is_rerun, status):
    pull = failing(**case)

    assert (bool(reruns(pull)), pull.state) == (is_rerun, f"{status} at checks")
    assert bool(pull.stream.ordered(Notify)) == (status == "blocked")


def test_a_job_that_may_fail_is_not_rerun():
    checks = (job(), job("unit", "success", id=2))

    pull = failing(checks=checks, settings={"ignore_checks": ("e2e",)})

    assert (reruns(pull), pull.action) == ([], "merge")


def test_a_failure_that_the_base_has_too_is_said_to_be_the_bases():
    reason = failing(failing_on_base=("e2e",)).delivery.reason

    assert "fails on `main` too, so it is neither re-run nor repaired" in reason


def test_a_run_is_rerun_only_once_it_has_ended():
    pull = failing(workflows=(replace(RUN, state="pending"),))
    assert "once its workflow has ended" in pull.delivery.reason

    assert reruns(pull.after(30, workflows=(RUN,))) == [(7, 1)]


def test_a_run_that_never_ends_blocks_at_the_time_out():
    pull = failing(workflows=(replace(RUN, state="pending"),))

    assert pull.after(3601).state == "blocked at checks"


@pytest.mark.parametrize(
    "shown", [(RUN,), attempt(2, "pending"), attempt(2, "failure"), attempt(2, "success")]
)
def test_the_old_failure_neither_blocks_nor_is_rerun_again(shown):
    pull = failing(rerun=RerunSettings(times=5))

    pull.after(20, workflows=shown)

    assert (reruns(pull), pull.state, pull.action) == ([], "waiting at checks", None)


def test_a_rerun_that_never_starts_blocks_and_is_not_asked_for_again():
    pull = failing().after(SECONDS_TO_START)

    assert (reruns(pull), pull.state) == ([], "blocked at checks")
    assert "did not start the rerun" in pull.delivery.reason


def test_a_second_failure_blocks():
    pull = failing().after(20, workflows=attempt(2, "failure"), checks=(job(id=2),))

    assert (reruns(pull), pull.state) == ([], "blocked at checks")
    assert "was re-run, and failed again" in pull.delivery.reason
    assert pull.delivery.reruns.flaky == ()


def test_a_refusal_blocks_with_its_reason():
    pull = failing()

    pull.stream.send(RerunFailed(pull.stream.ordered(Rerun)[0], "It is too old."))

    assert pull.observe().state == "blocked at checks"
    assert pull.delivery.reason.endswith("It is too old.")


@pytest.mark.parametrize(
    ("first", "then", "flaky"),
    [
        (job(), job(state="success", id=2), ["e2e"]),
        (Check("e2e", "error"), Check("e2e", "success"), ["e2e"]),
        (job(state="cancelled"), job(state="success", id=2), []),
        (job(), job(state="skipped", id=2), []),
        (job(), job(state="success", id=2, suite=71), []),
    ],
)
def test_a_check_is_flaky_if_it_fails_and_then_passes(first, then, flaky):
    pull = failing(rerun=None, checks=(first,), workflows=(), draft=True)

    pull.after(20, checks=(then,)).observe()

    assert [check.name for check in pull.delivery.reruns.flaky] == flaky


def test_retry_reruns_each_failed_run_once_whatever_the_settings():
    slow = replace(RUN, id=8, identity="slow", suite=80, state="pending")
    pull = failing(rerun=None, checks=(job(), job("unit", id=2, suite=80)), workflows=(RUN, slow))

    assert reruns(pull.command(RetryCommand()).observe()) == [(7, 1)]
    assert pull.state == "waiting at checks"

    checks = (job(id=3), job("unit", id=2, suite=80))
    ended = (*attempt(2, "failure"), replace(slow, state="failure"))
    assert reruns(pull.after(20, checks=checks, workflows=ended)) == [(8, 1)]
    assert reruns(pull.observe()) == []


@pytest.mark.parametrize(
    ("case", "reply"),
    [
        ({"workflows": ()}, "can re-run only jobs of GitHub Actions"),
        ({"workflows": (replace(RUN, state="startup_failure"),)}, "has no job to re-run"),
        ({"workflows": (replace(RUN, state="action_required"),)}, "Approve it on GitHub"),
    ],
)
def test_retry_says_why_it_cannot_rerun(case, reply):
    pull = failing(rerun=None, **case).command(RetryCommand()).observe()

    assert reply in replies(pull)
    assert (reruns(pull), replies(pull.observe())) == ([], "")
