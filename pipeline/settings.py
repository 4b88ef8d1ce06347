"""A repository's settings, validated and with the defaults filled in. Durations are seconds.

`bot.settings.repository_schema` says how each field is written in `autoloop.yml`.
"""

from dataclasses import replace
from typing import Literal

from kernel.records import Record

Mode = Literal["on", "shadow", "off"]
MergeMethod = Literal["squash", "merge", "rebase"]
RepairCause = Literal["checks", "review", "conflicts"]
UpdateKind = Literal["patch", "minor", "major"]
Autonomy = Literal["cautious", "balanced", "autonomous"]


class ReviewSettings(Record, tag="settings.review"):
    agent: str | None = None
    """None means the operator's agent named "reviewer", if there is one."""
    guide: tuple[tuple[str, str], ...] = ()
    """Globs, each with what the reviewer is told if a changed file matches."""
    override: Literal["writers", "others"] = "writers"


class ByEnvironment(Record, tag="settings.deploy.environment"):
    environment: str


class ByWorkflow(Record, tag="settings.deploy.workflow"):
    workflow: str
    job: str | None = None
    """The job that deploys, by its key or its name. None means the whole run."""


class AlertSettings(Record, tag="settings.live.alerts"):
    source: str
    subjects: tuple[str, ...] = ()
    """Globs. With none, every alert of the source matches."""


class LiveSettings(Record, tag="settings.live"):
    """At most one of `field`, `header` and `pattern` is set. With none, the body is the version."""

    url: str
    field: str | None = None
    header: str | None = None
    pattern: str | None = None
    every: float = 10
    require: tuple[tuple[str, str], ...] = ()
    """JSON paths, each with the value that it must have, written as text."""
    soak: float = 0
    alerts: AlertSettings | None = None


DEFAULT_TARGET = "default"
"""The name of the one target that `deliver.deploy` and `deliver.live` describe."""


class TargetSettings(Record, tag="settings.target"):
    """At least one of `deploy` and `live` is set."""

    name: str
    paths: tuple[str, ...] = ()
    """Globs. With none, every change concerns the target."""
    deploy: ByEnvironment | ByWorkflow | None = None
    live: LiveSettings | None = None
    holds_line: bool = True

    @property
    def is_default(self) -> bool:
        return self.name == DEFAULT_TARGET


class RerunSettings(Record, tag="settings.rerun"):
    checks: tuple[str, ...] = ("**",)
    times: int = 1
    """How often a workflow is re-run on one commit."""


class RepairSettings(Record, tag="settings.repair"):
    agent: str
    causes: tuple[RepairCause, ...] = ("checks", "review", "conflicts")
    rounds: int = 3
    approve: Literal["always", "risky"] = "always"


class FreezeSettings(Record, tag="settings.freeze"):
    """A window in which nothing merges. Its two times are as written, such as `Fri 16:00`."""

    start: str
    end: str
    timezone: str = "UTC"
    reason: str | None = None


class AutoRule(Record, tag="settings.auto_rule"):
    """It has `authors`, `approved`, or both. An empty list is no condition."""

    name: str
    authors: tuple[str, ...] = ()
    """Logins in lower case. An App's may lack `[bot]`."""
    approved: bool = False
    updates: tuple[UpdateKind, ...] = ()
    only_paths: tuple[str, ...] = ()
    per_day: int | None = None

    def has_conditions_of(self, other: "AutoRule | None") -> bool:
        """Say whether the two rules hold for the same pull requests."""
        return other is not None and self == replace(other, name=self.name, per_day=self.per_day)

    def overlaps(self, other: "AutoRule") -> bool:
        """Say whether the two rules list an author in common, or both have `approved` set."""
        authors = {author.removesuffix("[bot]") for author in self.authors}
        shares_an_author = any(each.removesuffix("[bot]") in authors for each in other.authors)
        return shares_an_author or (self.approved and other.approved)


class Timeouts(Record, tag="settings.timeouts"):
    review: float = 20 * 60
    checks: float = 60 * 60
    deploy: float = 30 * 60
    live: float = 10 * 60


class DeliverSettings(Record, tag="settings.deliver"):
    label: str = "deliver"
    trusted_apps: tuple[str, ...] = ()
    """The Apps' slugs in lower case, without `[bot]`."""
    review: ReviewSettings | None = ReviewSettings()
    checks: tuple[str, ...] = ()
    checks_optional: bool = False
    """Set by `checks: none`. A commit that has no check at all may then be merged."""
    ignore_checks: tuple[str, ...] = ()
    settle: float = 30
    merge_method: MergeMethod | None = None
    in_flight: int = 1
    deploy: ByEnvironment | ByWorkflow | None = None
    live: LiveSettings | None = None
    skip_deploy_paths: tuple[str, ...] = ()
    timeouts: Timeouts = Timeouts()
    priority_label: str | None = None
    notify: bool = True
    targets: tuple[TargetSettings, ...] = ()
    """These stand in place of `deploy` and `live`. Read either form through `all_targets`."""
    rerun: RerunSettings | None = None
    repair: RepairSettings | None = None
    hold_on_red: bool = False
    freeze: tuple[FreezeSettings, ...] = ()
    auto: tuple[AutoRule, ...] = ()
    on_failure: Literal["ask", "revert"] = "ask"
    never_revert: tuple[str, ...] = ()

    @property
    def all_targets(self) -> tuple[TargetSettings, ...]:
        if self.deploy or self.live:
            return (TargetSettings(DEFAULT_TARGET, deploy=self.deploy, live=self.live),)
        return self.targets

    def narrowed_to(self, target: TargetSettings) -> "DeliverSettings":
        """Return the settings as they would be if this were the only target."""
        return replace(self, deploy=target.deploy, live=target.live, targets=())


class TriageSettings(Record, tag="settings.triage"):
    agent: str
    labels: tuple[str, ...] = ()


class FixSettings(Record, tag="settings.fix"):
    agent: str
    label: str = "autoloop"
    setup: tuple[str, ...] = ()
    autonomy: Autonomy = "balanced"
    cross_check: tuple[str, ...] = ()
    max_rounds: int = 10
    verify: tuple[str, ...] = ()


class Settings(Record, tag="settings"):
    mode: Mode = "on"
    deliver: DeliverSettings = DeliverSettings()
    triage: TriageSettings | None = None
    fix: FixSettings | None = None


class BadSettings(Record, tag="settings.bad"):
    """Stands in for the settings of a repository whose file is invalid."""

    problem: str
    """The message, which names the file, the line, the key and the cause."""
    label: str = "deliver"
    """The `deliver` label if it is readable, so that a labelled pull request shows the error."""
    mode: Mode = "on"
    """The mode if it is readable, so that a typo doesn't switch on a repository that is off."""
