"""What a deploy came to, and what the step makes of several."""

from dataclasses import replace

import pytest

from bot.features.delivery.workflow_files import parse_workflow
from pipeline.delivery.deploy import judge_deploy
from pipeline.delivery.deploy_observation import AfterMerge, Deploy, Deployment, DeployRun, Job
from pipeline.delivery.deploy_outcome import outcome_of
from pipeline.delivery.facts import Ended
from pipeline.delivery.state import Delivery
from pipeline.settings import ByEnvironment, ByWorkflow, DeliverSettings, LiveSettings

MERGE, LATER = "a" * 40, "b" * 40
DELIVERY = Delivery(item=None, request=None, requested_at=0, since=0, judged_at=0)
PRODUCTION, WORKFLOW = ByEnvironment("production"), ByWorkflow("cd.yml")
FILE = parse_workflow(b"""
on: {push: {branches: [main]}, pull_request: null}
jobs:
  migrate: {environment: Production}
  web: {environment: {name: production, url: "https://example.com"}}
  stage: {environment: staging}
  canada: {environment: canada}
  undo: {environment: production, if: "${{ failure() }}"}
  report: {if: "failure() || success()"}
  alert: {if: "${{ failure() || cancelled() }}"}
  upload: {name: "Upload ${{ matrix.region }}"}
  docs: {name: Upload docs}
  shared: {uses: ./.github/workflows/shared.yml}
""")


def deploy_of(state, jobs, file=FILE, **run_fields):
    """`jobs` is like "build=success, web=failure*". A star marks a job with a deployment."""
    listed, deployments = [], []
    for number, entry in enumerate(filter(None, jobs.split(", "))):
        name, job_state = entry.removesuffix("*").split("=")
        listed.append(Job(number, name, job_state))
        if entry.endswith("*"):
            recorded = "failure" if job_state == "cancelled" else job_state
            deployments.insert(0, Deployment(str(number), recorded, run=1, job=number))
    run = DeployRun(1, "cd.yml", MERGE, state, jobs=tuple(listed), file=file, **run_fields)
    return Deploy("1/1", MERGE, state, run=run, deployments=tuple(deployments))


@pytest.mark.parametrize(
    ("job", "state", "jobs", "outcome"),
    [
        (None, "success", "build=success, web=success", "success"),
        (None, "success", "build=success, web=skipped", "unclear"),
        (None, "success", "web=success, notify=skipped", "unclear"),
        (None, "success", "web=success, undo=skipped", "success"),
        (None, "success", "web=success, report=skipped", "unclear"),
        (None, "success", "web=skipped", "skipped"),
        (None, "pending", "web=success", "pending"),
        (None, "failure", "web=success, notify=failure", "failure"),
        (None, "success", "web=success, alert=skipped", "success"),
        (None, "success", "build=success, web=failure", "unclear"),  # continue-on-error
        (None, "success", "build=success, web=cancelled", "unclear"),
        (None, "failure", "build=success, web=cancelled", "skipped"),
        ("web", "failure", "build=cancelled, web=skipped", "skipped"),
        ("web", "success", "web=success, notify=skipped", "success"),
        ("web", "failure", "web=success, notify=failure", "success"),
        ("web", "pending", "web=success, smoke=pending", "success"),
        ("web", "success", "build=success, web=skipped", "skipped"),
        ("web", "success", "web=failure", "failure"),
        ("web", "failure", "test=failure, web=skipped", "failure"),
        ("web", "failure", "", "failure"),
        ("web", "skipped", "web=cancelled", "skipped"),
        ("web", "pending", "build=success", "pending"),
        ("web", "approval", "web=approval", "approval"),
        ("web", "success", "web (eu)=success, web (us)=success", "success"),
        ("web", "pending", "web (eu)=success, web (us)=pending", "pending"),
        ("web", "skipped", "web (eu)=success, web (us)=cancelled", "skipped"),
        ("web", "failure", "web (eu)=failure, web (us)=cancelled", "failure"),
        ("web", "success", "webhook=success", "unclear"),
        ("upload", "success", "Upload eu=success, Upload docs=skipped", "success"),
        (
            "upload",
            "success",
            "Upload ${{ matrix.region }}=skipped, Upload docs=success",
            "skipped",
        ),
        ("shared", "pending", "shared / build=success", "pending"),
        ("shared", "success", "shared / build=success, shared / push=skipped", "unclear"),
        ("shared / push", "pending", "shared / build=skipped, shared / push=success", "success"),
    ],
)
def test_the_outcome_of_a_workflows_run(job, state, jobs, outcome):
    assert outcome_of(deploy_of(state, jobs), ByWorkflow("cd.yml", job)).state == outcome


@pytest.mark.parametrize(
    ("state", "jobs", "outcome"),
    [
        ("pending", "migrate=success*", "pending"),
        ("approval", "migrate=success*, web=approval*", "approval"),
        ("success", "migrate=success*, web=success*, notify=skipped, undo=skipped", "success"),
        ("pending", "migrate=success*, web=failure*, notify=pending", "failure"),
        ("failure", "migrate=success*, build=failure, web=skipped", "failure"),
        ("failure", "web=success*, smoke=failure, undo=success*", "failure"),
        ("success", "migrate=success*, web=skipped", "unclear"),
        ("success", "migrate=success*, deploy=skipped", "unclear"),
        ("success", "migrate=success*, deploy=failure", "unclear"),
        ("success", "web=success*, lint=failure", "success"),
        ("success", "deploy=success*, deploy-preview=skipped", "success"),
        ("skipped", "web=cancelled*", "skipped"),
        ("failure", "web=cancelled*", "skipped"),
        ("pending", "web=cancelled*, notify=pending", "pending"),
        ("skipped", "migrate=success*, build=cancelled", "skipped"),
        ("failure", "web (eu)=failure*, web (us)=cancelled*", "failure"),
        ("failure", "web=success*, canada=failure", "success"),
        ("failure", "migrate=success*, stage=failure, web=skipped", "unclear"),
        ("failure", "stage=failure, web=skipped", "failure"),
        ("success", "build=success, web=skipped", "skipped"),
        ("approval", "migrate=success*, stage=approval", "approval"),
    ],
)
def test_the_outcome_of_a_run_that_deploys_to_an_environment(state, jobs, outcome):
    assert outcome_of(deploy_of(state, jobs), PRODUCTION).state == outcome


@pytest.mark.parametrize(
    ("declared", "job", "listed"),
    [
        ("{stage: {name: Deploy}, live: {name: Deploy}}", "live", "Deploy"),
        ("{a: {name: Deploy (test)}, b: {name: Deploy (live)}}", "Deploy", "Deploy (test)"),
        ("{test: {name: 'Test ${{ a }}'}, live: {name: '${{ b }}'}}", "live", "Test 3.12"),
    ],
)
def test_an_earlier_job_with_a_like_name_does_not_pass_for_the_named_one(declared, job, listed):
    deploy = deploy_of("pending", f"{listed}=success", parse_workflow(f"jobs: {declared}".encode()))

    assert outcome_of(deploy, ByWorkflow("cd.yml", job)).state == "pending"


@pytest.mark.parametrize("event", ["pull_request", "merge_group"])
@pytest.mark.parametrize("state", ["success", "failure", "approval"])
def test_a_run_that_checks_unmerged_work_is_no_deploy_to_the_environment(event, state):
    verdict = judge(PRODUCTION, {"deploys": (deploy_of(state, f"plan={state}*", event=event),)})

    assert verdict.reason == "Waiting for a deploy to `production`."


def test_a_pull_requests_run_proves_a_deployment_of_another_commit_than_its_head():
    deploy = deploy_of("success", "web=success*", event="pull_request")

    assert outcome_of(replace(deploy, sha=LATER), PRODUCTION).state == "success"


@pytest.mark.parametrize(
    ("excused", "state"), [("1/1", "waiting"), ("0", "waiting"), ("7", "failed")]
)
def test_a_failure_is_excused_by_the_id_of_its_run_or_of_its_deployment(excused, state):
    failure = Ended(1, "failed", "It failed.", 0, deploy=excused)
    delivery = replace(DELIVERY, failure=failure)
    after = AfterMerge(deploys=(deploy_of("failure", "web=failure*"),))

    assert judge_deploy(after, delivery, DeliverSettings(deploy=PRODUCTION), 0).state == state


def test_another_environments_approval_is_not_awaited():
    file = parse_workflow(b"jobs: {a: {environment: staging}, b: {environment: production}}")
    deploy = deploy_of("approval", "a=success*, b=approval", file)

    assert outcome_of(deploy, ByEnvironment("staging")).state == "success"


@pytest.mark.parametrize(("attempt", "outcome"), [(1, "failure"), (2, "success")])
def test_a_failed_deployment_counts_until_its_run_is_tried_again(attempt, outcome):
    deploy = deploy_of("success", "web=success*", attempt=attempt)
    deployments = (*deploy.deployments, Deployment("9", "failure", run=1, job=9))

    assert outcome_of(replace(deploy, deployments=deployments), PRODUCTION).state == outcome


@pytest.mark.parametrize("event", ["workflow_run", "pull_request_target", "issue_comment"])
def test_a_run_that_is_filed_under_the_tip_proves_only_a_commit_that_it_names(event):
    deploy = deploy_of("success", "web=success*", event=event)

    assert outcome_of(deploy, PRODUCTION).state == "unattributed"
    assert outcome_of(replace(deploy, sha=LATER), PRODUCTION).state == "success"


SKIPPED, FAILED = Deploy("1", MERGE, "skipped"), Deploy("1", MERGE, "failure")
UNCLEAR = deploy_of("success", "build=success, web=skipped")
ON_TAGS = parse_workflow(b"on: {push: {tags: ['v*']}}")
AFTER_CI = parse_workflow(b"on: [push, workflow_run]")


def judge(target, observed, waited=0, **settings):
    settings = DeliverSettings(deploy=target, **settings)
    return judge_deploy(AfterMerge(**observed), DELIVERY, settings, waited)


@pytest.mark.parametrize(
    ("target", "observed", "waited", "state", "words"),
    [
        (WORKFLOW, {"deploys": (SKIPPED,), "tip": LATER}, 0, "waiting", "a later commit"),
        (WORKFLOW, {"deploys": (SKIPPED,), "tip": MERGE}, 0, "blocked", "start a deploy"),
        (WORKFLOW, {"deploys": (SKIPPED,), "tip": MERGE}, 1800, "failed", "Not deployed after"),
        (WORKFLOW, {"deploys": (Deploy("2", LATER, "pending"), FAILED)}, 0, "waiting", "begun"),
        (WORKFLOW, {"deploys": (Deploy("2", LATER, "success"), FAILED)}, 0, "passed", "bbbbbbb"),
        (WORKFLOW, {"deploys": (UNCLEAR,)}, 0, "blocked", "{workflow: cd.yml, job: NAME}"),
        (WORKFLOW, {"workflow": FILE}, 299, "waiting", "Waiting for a run"),
        (WORKFLOW, {"workflow": FILE}, 300, "blocked", "`paths`"),
        (WORKFLOW, {"workflow": ON_TAGS}, 300, "waiting", "A tag or a release"),
        (WORKFLOW, {"workflow": AFTER_CI}, 300, "waiting", "Waiting for a run"),
        (ByWorkflow("cd.yml", "wbe"), {"workflow": FILE}, 0, "blocked", "no job `wbe`"),
        (ByWorkflow("cd.yml", "shared / push"), {"workflow": FILE}, 0, "waiting", "Waiting"),
        (
            ByEnvironment("prodution"),
            {"environments": ("production",)},
            0,
            "blocked",
            "`production`",
        ),
        (PRODUCTION, {"environments": ("staging",)}, 0, "waiting", "Waiting for a deploy"),
    ],
)
def test_the_verdict_of_the_step(target, observed, waited, state, words):
    verdict = judge(target, observed, waited)

    assert (verdict.state, words in verdict.reason) == (state, True), verdict.reason


def test_a_deploy_that_begins_after_a_long_block_may_finish():
    settings, two_hours = DeliverSettings(deploy=WORKFLOW), 7200
    running = AfterMerge(deploys=(Deploy("2", LATER, "pending"), UNCLEAR))
    ended = AfterMerge(deploys=(Deploy("2", LATER, "success"), UNCLEAR))
    delivery, states = DELIVERY, []

    for after in (AfterMerge(deploys=(UNCLEAR,)), running, running, ended):
        verdict = judge_deploy(after, delivery, settings, two_hours)
        delivery = replace(delivery, steps=replace(delivery.steps, deploy=verdict))
        states.append(verdict.state)

    assert states == ["blocked", "blocked", "blocked", "passed"]


def test_what_cannot_be_told_is_left_to_the_endpoint():
    verdict = judge(WORKFLOW, {"deploys": (UNCLEAR,)}, live=LiveSettings("https://example.com"))

    assert verdict.state == "skipped"


@pytest.mark.parametrize("text", [b"", b"- a", b"on: [[a]]\njobs: {a: 1, b: {if: true}}", b"a: ["])
def test_an_odd_workflow_file_declares_no_events(text):
    file = parse_workflow(text)

    assert file is None or file.events == ()


@pytest.mark.parametrize(
    ("state", "jobs", "event", "verdict"),
    [
        ("pending", "build=pending", "push", "waiting"),
        ("failure", "web=failure*", "push", "failed"),
        ("skipped", "web=cancelled*", "push", "waiting"),
        ("success", "web=success*", "push", "passed"),
        ("skipped", "web=skipped", "push", "passed"),
        ("failure", "web=failure*", "workflow_dispatch", "passed"),
    ],
)
def test_one_workflows_success_is_not_the_whole_deploy(state, jobs, event, verdict):
    migration = deploy_of("success", "migrate=success*")
    migration = replace(migration, run=replace(migration.run, id=2, workflow="migrate.yml"))
    deploys = (migration, deploy_of(state, jobs, event=event))

    assert judge(PRODUCTION, {"deploys": deploys, "tip": LATER}).state == verdict


@pytest.mark.parametrize(("job", "outcome"), [("backup", "unclear"), ("deploy", "success")])
def test_a_scheduled_job_that_names_the_environment_may_be_no_deploy(job, outcome):
    scheduled = deploy_of("success", f"{job}=success*", event="schedule")

    assert outcome_of(scheduled, PRODUCTION).state == outcome


WITH_ROLLBACK = parse_workflow(b"""
on: push
jobs:
  stage: {environment: staging}
  ship: {needs: stage, environment: production}
  smoke: {needs: [ship]}
  rollback: {needs: [smoke], if: "always() && needs.smoke.result == 'failure'"}
  page: {needs: [smoke], if: "failure()"}
  test-rollback: {needs: ship}
""")


@pytest.mark.parametrize(
    ("job", "state", "jobs", "outcome"),
    [
        ("ship", "failure", "ship=success, smoke=failure, rollback=success", "failure"),
        ("ship", "success", "ship=success, smoke=failure, rollback=success", "failure"),
        ("ship", "pending", "ship=success, smoke=failure, rollback=pending", "failure"),
        ("ship", "pending", "ship=success, smoke=pending", "pending"),
        ("ship", "pending", "ship=success, smoke=success, rollback=skipped", "success"),
        ("ship", "failure", "ship=success, rollback=skipped, page=success", "success"),
        ("ship", "success", "ship=success, rollback=skipped, test-rollback=success", "success"),
        # That job undoes the deploy to production, which lies between the two.
        ("stage", "failure", "stage=success, ship=success, rollback=success", "success"),
        ("stage", "approval", "stage=success, ship=approval", "success"),
    ],
)
def test_a_named_job_that_a_later_job_rolls_back(job, state, jobs, outcome):
    deploy = deploy_of(state, jobs, WITH_ROLLBACK)

    assert outcome_of(deploy, ByWorkflow("cd.yml", job)).state == outcome
