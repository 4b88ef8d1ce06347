"""The keys of `autoloop.yml`, with one model for each section of the file.

Those of `deliver.auto` and `deliver.freeze` are in `auto_values` and `freeze_values`.

A model says how its keys are written and checked. Its `to_record` turns it into the record of
`pipeline.settings` that the rest of autoloop reads, and the defaults come from that record. Every
record is built through `with_every_field`, so mypy reports a field that no key fills.

The docstrings of the models and their keys are what editors show beside each key.
"""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from bot.settings.auto_values import Auto
from bot.settings.document import Count, Name, OneOrMany, WrongKey, matching
from bot.settings.freeze_values import MOST_WINDOWS, Freeze
from bot.settings.repository_keys import Keys, with_every_field
from bot.settings.repository_values import (
    Command,
    Duration,
    Interval,
    Label,
    NameList,
    WrittenNames,
    app_slugs,
    never_off,
    off_means,
    read_mode,
    usable_pattern,
    words_mean,
)
from bot.settings.target_values import RequiredValue, TargetName
from bot.settings.values import YES, http_url, one_of
from pipeline import settings
from pipeline.settings import (
    AlertSettings,
    Autonomy,
    ByEnvironment,
    ByWorkflow,
    DeliverSettings,
    FixSettings,
    LiveSettings,
    MergeMethod,
    RepairCause,
    RepairSettings,
    RerunSettings,
    ReviewSettings,
    Settings,
    TargetSettings,
    TriageSettings,
)


class Review(Keys):
    agent: Name | None = None
    """One of the operator's agents. Default: the one named "reviewer", if there is one."""
    guide: dict[Name, Annotated[str, StringConstraints(min_length=1)]] = Field(default={})
    """For each glob, what the reviewer is told when a changed file matches it."""
    override: Annotated[
        Literal["writers", "others"], BeforeValidator(one_of("writers", "others"))
    ] = ReviewSettings.override
    """Who may overrule a blocking review: any writer, or only one who is not the author."""

    def to_record(self) -> ReviewSettings:
        guide = tuple(self.guide.items())
        return with_every_field(ReviewSettings)(self.agent, guide, self.override)


class Merge(Keys):
    method: Annotated[MergeMethod | None, BeforeValidator(one_of("squash", "merge", "rebase"))] = (
        None
    )
    """Default: the first of squash, merge and rebase that the repository allows."""


class Deploy(Keys):
    environment: Name | None = None
    """Wait for a deployment to this environment."""
    workflow: Name | None = None
    """Wait for a run of this workflow, such as deploy.yml."""
    job: Name | None = None
    """The job of that workflow that deploys, by its key or its name."""

    @model_validator(mode="after")
    def _has_environment_or_workflow(self) -> Self:
        if bool(self.environment) == bool(self.workflow):
            raise ValueError("needs either `environment` or `workflow`.")
        if self.job and not self.workflow:
            raise WrongKey(("job",), "goes with `workflow`, and not with `environment`.")
        return self

    def to_record(self) -> ByEnvironment | ByWorkflow:
        if self.workflow:
            return with_every_field(ByWorkflow)(self.workflow, self.job)
        assert self.environment, "the validator demands a workflow or an environment"
        return with_every_field(ByEnvironment)(self.environment)


class Alerts(Keys):
    source: Name
    """The operator's source that sends the alerts."""
    subjects: NameList = ()
    """Globs of the alerts' subjects. Default: all of that source."""

    def to_record(self) -> AlertSettings:
        return with_every_field(AlertSettings)(self.source, self.subjects)


class Live(Keys):
    url: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(http_url)
    ]
    """An address that tells which commit is running. With no other key, its body is the commit."""
    field: Name | None = None
    """The path to the commit in a JSON answer, such as build.commit."""
    header: Annotated[Name, matching(r"[A-Za-z0-9_.-]+", "must be a header's name.")] | None = None
    """The response header that holds the commit."""
    pattern: (
        Annotated[str, Field(min_length=1, max_length=255), AfterValidator(usable_pattern)] | None
    ) = None
    """A regular expression that finds the commit in the body."""
    every: Interval = LiveSettings.every
    """Time between probes."""
    require: Annotated[dict[Name, RequiredValue], Field(max_length=50)] = Field(
        default_factory=dict
    )
    """Paths in the JSON answer, and the values that they have while the service is healthy."""
    soak: Annotated[Duration, off_means(0, Duration)] = LiveSettings.soak
    """How long the service must stay healthy after the change is proven live."""
    alerts: Annotated[Alerts | None, off_means(None, Alerts)] = None
    """Alerts that fail the soak, if they begin after the deploy."""

    @model_validator(mode="after")
    def _has_one_place_for_the_commit(self) -> Self:
        if [self.field, self.header, self.pattern].count(None) < 2:
            raise ValueError("takes only one of `field`, `header` and `pattern`.")
        return self

    @model_validator(mode="after")
    def _has_a_soak_for_its_alerts(self) -> Self:
        if self.alerts and not self.soak:
            raise WrongKey(("alerts",), "can only fail a soak. Set `soak` too, such as 10m.")
        return self

    def to_record(self) -> LiveSettings:
        return with_every_field(LiveSettings)(
            self.url,
            self.field,
            self.header,
            self.pattern,
            self.every,
            tuple(self.require.items()),
            self.soak,
            self.alerts.to_record() if self.alerts else None,
        )


class Target(Keys):
    paths: NameList = ()
    """Globs. A pull request follows this target if it changes such a file. Default: always."""
    deploy: Annotated[Deploy | None, off_means(None, Deploy)] = None
    """How to tell that a merge was deployed there."""
    live: Annotated[Live | None, off_means(None, Live)] = None
    """How to tell that a merge is live there."""
    holds_line: bool = TargetSettings.holds_line
    """false for releases and promotions by hand: no time-out, and no other merge waits for it."""

    @model_validator(mode="after")
    def _has_deploy_or_live(self) -> Self:
        if not (self.deploy or self.live):
            raise ValueError("needs `deploy`, `live` or both.")
        return self

    def to_record(self, name: str) -> TargetSettings:
        return with_every_field(TargetSettings)(
            name,
            self.paths,
            self.deploy.to_record() if self.deploy else None,
            self.live.to_record() if self.live else None,
            self.holds_line,
        )


class Rerun(Keys):
    checks: NameList = RerunSettings.checks
    """Globs of the checks that are worth another attempt. Default: any check."""
    times: Count = RerunSettings.times
    """How often a workflow is re-run on one commit."""

    def to_record(self) -> RerunSettings:
        return with_every_field(RerunSettings)(self.checks, self.times)


_Cause = Annotated[RepairCause, BeforeValidator(one_of("checks", "review", "conflicts"))]


class Repair(Keys):
    agent: Name
    causes: Annotated[tuple[_Cause, ...], OneOrMany] = Field(RepairSettings.causes, alias="for")
    """What is repaired: failed checks, a blocking review, and conflicts with the base."""
    rounds: Count = RepairSettings.rounds
    """How many repairs a pull request gets, until a person pushes or gives a command."""
    approve: Annotated[Literal["always", "risky"], BeforeValidator(one_of("always", "risky"))] = (
        RepairSettings.approve
    )
    """Whether every repair needs a writer's yes before it is pushed, or only a risky one."""

    def to_record(self) -> RepairSettings:
        return with_every_field(RepairSettings)(self.agent, self.causes, self.rounds, self.approve)


class Timeouts(Keys):
    review: Interval = settings.Timeouts.review
    checks: Interval = settings.Timeouts.checks
    deploy: Interval = settings.Timeouts.deploy
    live: Interval = settings.Timeouts.live

    def to_record(self) -> settings.Timeouts:
        return with_every_field(settings.Timeouts)(self.review, self.checks, self.deploy, self.live)


class Deliver(Keys):
    label: Label = DeliverSettings.label
    """The label that starts a delivery."""
    trusted_apps: Annotated[NameList, AfterValidator(app_slugs)] = ()
    """Apps whose labels and pushes count as a writer's."""
    review: Annotated[
        Review | None,
        BeforeValidator(words_mean(YES, {})),
        off_means(None, Review | Literal[True]),
    ] = Review()
    """An agent's review before the merge, or false."""
    checks: Annotated[
        NameList | None,
        BeforeValidator(words_mean(("none",), None), WrittenNames | Literal[False]),
    ] = ()
    """Checks that must report and pass. `none` lets a commit with no check at all be merged."""
    ignore_checks: NameList = ()
    """Globs of checks that may fail. Every other check that reports must pass."""
    settle: Annotated[Duration, off_means(0, Duration)] = DeliverSettings.settle
    """Time for CI to show up after a push, or after leaving draft."""
    merge: Annotated[
        Merge, never_off("Write {} for the default method, or `mode: shadow` to merge nothing.")
    ] = Merge()
    in_flight: Annotated[Count, never_off("Give a number.")] = DeliverSettings.in_flight
    """How many pull requests may be merged but not yet live, per base branch."""
    deploy: Annotated[Deploy | None, off_means(None, Deploy)] = None
    """How to tell that the merge was deployed."""
    live: Annotated[Live | None, off_means(None, Live)] = None
    """How to tell that the merge is live. Never inherited."""
    skip_deploy_paths: NameList = ()
    """Globs. Deploy and live are skipped if a merge differs from what is running only in these."""
    timeouts: Annotated[Timeouts, never_off("Write {} for the defaults.")] = Timeouts()
    """How long each step may take."""
    priority_label: Annotated[Label | None, off_means(None, str)] = None
    """The label with which a writer makes a delivery urgent. It starts none."""
    notify: bool = DeliverSettings.notify
    """Mention the requester and the author the first time that a cause needs a person."""
    targets: Annotated[
        dict[TargetName, Target], Field(max_length=100), off_means({}, dict[TargetName, Target])
    ] = Field(default_factory=dict)
    """The places where the code runs, in place of `deploy` and `live`. Never inherited."""
    rerun: Annotated[
        Rerun | None, BeforeValidator(words_mean(YES, {})), off_means(None, Rerun | Literal[True])
    ] = None
    """Re-run failed jobs of GitHub Actions. `true` re-runs any check once."""
    repair: Annotated[Repair | None, off_means(None, Repair)] = None
    """Have an agent repair what blocks a pull request."""
    hold_on_red: bool = DeliverSettings.hold_on_red
    """Merge only urgent deliveries while a check fails on the base branch."""
    freeze: Annotated[
        tuple[Freeze, ...], Field(max_length=MOST_WINDOWS), off_means((), list[Freeze])
    ] = ()
    """Times at which only urgent deliveries merge."""
    auto: Annotated[
        dict[TargetName, Auto], Field(max_length=100), off_means({}, dict[TargetName, Auto])
    ] = Field(default_factory=dict)
    """Rules, by name, that start a delivery with no label from a person."""
    on_failure: Annotated[Literal["ask", "revert"], BeforeValidator(one_of("ask", "revert"))] = (
        "ask"
    )
    """What follows a failed soak: a question, or a revert that is delivered by itself."""
    never_revert: NameList = ()
    """Globs. A change to such a file is reverted only if a person says so."""

    @model_validator(mode="after")
    def _has_one_form_of_targets(self) -> Self:
        if self.targets and (self.deploy or self.live):
            key = "deploy" if self.deploy else "live"
            raise WrongKey((key,), "can't stand beside `targets`. Move it into one of them.")
        return self

    def to_record(self) -> DeliverSettings:
        checks_optional = self.checks is None
        return with_every_field(DeliverSettings)(
            self.label,
            self.trusted_apps,
            self.review.to_record() if self.review else None,
            self.checks or (),
            checks_optional,
            self.ignore_checks,
            self.settle,
            self.merge.method,
            self.in_flight,
            self.deploy.to_record() if self.deploy else None,
            self.live.to_record() if self.live else None,
            self.skip_deploy_paths,
            self.timeouts.to_record(),
            self.priority_label,
            self.notify,
            tuple(target.to_record(name) for name, target in self.targets.items()),
            self.rerun.to_record() if self.rerun else None,
            self.repair.to_record() if self.repair else None,
            self.hold_on_red,
            tuple(window.to_record() for window in self.freeze),
            tuple(rule.to_record(name) for name, rule in self.auto.items()),
            self.on_failure,
            self.never_revert,
        )


class Triage(Keys):
    agent: Name
    labels: NameList = ()
    """The labels that the agent may add."""

    def to_record(self) -> TriageSettings:
        return with_every_field(TriageSettings)(self.agent, self.labels)


class Fix(Keys):
    agent: Name
    label: Label = FixSettings.label
    """The label that starts work on an issue."""
    setup: Annotated[tuple[Command, ...], OneOrMany, off_means((), str | list[str])] = ()
    """Commands to run in the sandbox before the work, with no model key."""
    autonomy: Annotated[Autonomy, BeforeValidator(one_of("cautious", "balanced", "autonomous"))] = (
        FixSettings.autonomy
    )
    cross_check: NameList = ()
    """Other agents that must pass the result."""
    max_rounds: Count = FixSettings.max_rounds
    verify: Annotated[tuple[Command, ...], OneOrMany, off_means((), str | list[str])] = ()
    """The repository's own checks, which every verification runs. The agent may run them too."""

    def to_record(self) -> FixSettings:
        return with_every_field(FixSettings)(
            self.agent,
            self.label,
            self.setup,
            self.autonomy,
            self.cross_check,
            self.max_rounds,
            self.verify,
        )


class Issues(Keys):
    triage: Annotated[Triage | None, off_means(None, Triage)] = None
    """Have an agent label and answer new issues."""
    fix: Annotated[Fix | None, off_means(None, Fix)] = None
    """Have an agent work on issues."""


class WrittenSettings(Keys):
    """A repository's settings for autoloop, laid over those in its owner's .github repository."""

    model_config = ConfigDict(title="autoloop.yml")

    mode: Annotated[settings.Mode, BeforeValidator(read_mode, settings.Mode | bool)] = "on"
    """`shadow` judges and records, and writes nothing."""
    deliver: Annotated[Deliver, never_off("Write `mode: off` to switch off everything.")] = (
        Deliver()
    )
    issues: Annotated[Issues, off_means({"triage": "off", "fix": "off"}, Issues)] = Issues()

    def to_record(self) -> Settings:
        return with_every_field(Settings)(
            self.mode,
            self.deliver.to_record(),
            self.issues.triage.to_record() if self.issues.triage else None,
            self.issues.fix.to_record() if self.issues.fix else None,
        )
