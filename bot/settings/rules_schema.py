"""The keys of `rules.json`. A model's attributes are the file's keys in snake_case.

The docstrings of the models are part of the JSON schema in docs/.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from bot.settings.document import (
    Count,
    KeyPath,
    Name,
    Names,
    Numeric,
    OneOrMany,
    SettingsModel,
    WrongKey,
    matching,
    spell,
)
from bot.settings.network import NetworkSetting
from bot.settings.probes import ProbeCredential
from bot.settings.sizes import Size
from bot.settings.values import did_you_mean, looks_secret, one_of, time_zone


def _cron(text: str) -> str:
    if len(fields := text.split()) != 5:
        raise ValueError("must have five fields: minute, hour, day, month and weekday.")
    try:
        next(CronSim(" ".join(fields), datetime(2000, 1, 1, tzinfo=UTC)))
    except CronSimError as error:
        raise ValueError(f"is not a cron schedule: {str(error).lower()}.") from None
    except (StopIteration, ValueError):
        raise ValueError("names no time that ever comes.") from None
    return " ".join(fields)


def _boolean_as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


def _vendors(value: object) -> object:
    if value is None or isinstance(value, bool):
        return value
    parse = one_of("anthropic", "openai", "deepseek")
    return tuple(map(parse, value if isinstance(value, list | tuple) else [value]))


Kind = Annotated[Name, AfterValidator(str.lower)]
Variable = Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]*", "must be a variable's name.")]
Repository = Annotated[Name, matching(r"[\w-]+/(?!\.\.?$)[\w.-]+", "must be OWNER/REPO.")]
Folder = Annotated[str, matching(r"~|~?/.*", "must be a path that starts with / or ~/.")]
TypeGlob = Annotated[
    Name, matching(r"[a-z0-9_.*?!\[\]-]+", "must be an event type in lower case, or a glob.")
]
TypeGlobs = Annotated[tuple[TypeGlob, ...], Field(min_length=1), OneOrMany]
Limit = Annotated[int, Field(ge=0, le=1_000_000_000), Numeric]
Dollars = Annotated[float, Field(ge=0, le=1_000_000), Numeric]
READING_MINUTES = 30
"""The time limit of a task that only reads, unless its agent has a `timeout`."""


class _Keys(SettingsModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, allow_inf_nan=False)


class SourceSettings(_Keys):
    name: str | None = None
    adapter: Kind | None = None


class McpServer(_Keys):
    command: tuple[str, ...] = ()
    url: str | None = Field(default=None, repr=False)
    read_only_tools: Names = ()

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either `command` or `url`.")
        return self


class TokenPrices(_Keys):
    """A model's prices, in dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    """Input that is read from the cache. The default is the price of `input`."""
    cache_write: Dollars | None = None
    """Input that is written to the cache. The default is the price of `input`."""


class AgentSettings(_Keys):
    use: Kind
    name: str | None = None
    worker: str | None = None
    model: str | None = None
    effort: str | None = None
    access: Annotated[
        Literal["read", "edit", "full"], BeforeValidator(one_of("read", "edit", "full"))
    ] = "edit"
    tier: str | None = None
    program: str | None = None
    command: tuple[str, ...] = ()
    timeout: Annotated[float, Field(gt=0, le=1_000_000), Numeric] = 180
    """The time limit in minutes."""
    max_active: Count | None = None
    env: dict[Variable, Annotated[str, BeforeValidator(_boolean_as_text)]] = Field({}, repr=False)
    pass_env: Annotated[tuple[Variable, ...], OneOrMany] = ()
    mounts: Annotated[tuple[str, ...], OneOrMany] = ()
    guarded: bool = False
    billing: Annotated[
        Literal["api", "subscription"], BeforeValidator(one_of("api", "subscription"))
    ] = "api"
    repos: Names = ("*",)
    login: str | None = None
    mcp: dict[Name, McpServer] = Field(default_factory=dict)
    network: NetworkSetting = None
    """`"open"`, or the ecosystems and hosts to reach. With None, it depends on the task."""
    model_proxy: Annotated[
        tuple[Literal["anthropic", "openai", "deepseek"], ...] | bool | None,
        BeforeValidator(_vendors),
    ] = None
    """The vendors whose keys stay outside the sandbox, or false for none."""
    max_usd: Annotated[float, Field(gt=0), Numeric] | None = None
    """The dollars at which one run is stopped."""
    prices: dict[Name, TokenPrices] = Field(default_factory=dict)
    """Prices by a model's name or a glob. They go before those of the built-in table."""

    def minutes_for(self, writing: bool) -> float:
        """Return the time limit of one run."""
        return self.timeout if writing or "timeout" in self.model_fields_set else READING_MINUTES

    max_memory: Size | None = None
    max_disk: Size | None = None
    max_processes: Count | None = None
    """These three limit one run, or one command of `setup` or a check. None means the default."""

    def allows(self, repository: str) -> bool:
        """Return whether OWNER/REPO may use this agent. As on GitHub, letter case doesn't count."""
        return any(fnmatchcase(repository.lower(), glob.lower()) for glob in self.repos)

    @model_validator(mode="after")
    def _has_something_to_run(self) -> Self:
        if self.use == "command" and not any(self.command[:1]):
            raise WrongKey(
                ("command",), 'must name the program, as in ["./review.sh", "{prompt}"].'
            )
        if self.model_proxy is True and self.use not in ("claude", "codex", "dsh"):
            raise WrongKey(("modelProxy",), 'must list the vendors, as in ["anthropic"].')
        return self


class ChannelSettings(_Keys):
    name: str | None = None
    answerers: Names = ()
    links: bool | None = None
    """Whether cards carry a link to answer by. None means yes if there is a public address."""
    use: Kind | None = None
    """With None, nothing is sent here, and `Rules.warnings` says why."""
    url: str | None = Field(default=None, repr=False)
    secret: str | None = Field(default=None, repr=False)
    token: str | None = Field(default=None, repr=False)
    app_id: Name | None = None
    """If this and `chat` are set, cards are posted by a Feishu app's bot and not by webhook."""
    chat: Name | None = None

    @model_validator(mode="after")
    def _app_has_a_chat(self) -> Self:
        if self.app_id and not (self.chat and self.secret):
            raise WrongKey(("appId",), "needs the group's id in `chat`, and the app's `secret`.")
        return self

    def addresses(self) -> dict[str, str]:
        """Return the keys that are set and may hold a secret, with their values."""
        values = {"url": self.url, "secret": self.secret, "token": self.token}
        return {key: value for key, value in values.items() if value}


class When(_Keys):
    """Either `cron`, or `source` with `types`."""

    source: Name | None = None
    types: TypeGlobs = ()
    subjects: Names = ()
    """Globs for an event's subject. With none, any subject matches."""
    cron: Annotated[Name, AfterValidator(_cron)] | None = None

    @model_validator(mode="after")
    def _has_one_trigger(self) -> Self:
        by_schedule = self.cron and not (self.source or self.types or self.subjects)
        by_event = self.source and self.types and not self.cron
        if not (by_schedule or by_event):
            raise ValueError("needs either `cron`, or `source` with `types`.")
        return self


class Emits(_Keys):
    source: Name
    types: TypeGlobs


class RuleSettings(_Keys):
    name: Name
    when: When
    to: Name
    cwd: Folder | None = None
    """The path as it was written, so it may start with `~/`."""
    repo: Repository | None = None
    skill: Name | None = None
    prompt: str | None = None
    title: str | None = None
    group: Name | None = None
    """None means the rule's name."""
    parallel: Count | None = None
    max_active: Count | None = None
    resume: bool = False
    tell: Annotated[
        Literal["always", "needed", "never"], BeforeValidator(one_of("always", "needed", "never"))
    ] = "needed"
    emits: Emits | None = None
    channels: Names | None = None
    """None means `defaultChannels`."""
    unattended: bool = False

    @model_validator(mode="after")
    def _has_one_place_to_work(self) -> Self:
        if self.cwd and self.repo:
            raise WrongKey(("repo",), "takes the place of `cwd`. Keep one.")
        return self


class Budgets(_Keys):
    runs_per_day: Limit = 500
    usd_per_day: Annotated[float, Field(ge=0), Numeric] = 50
    runs_per_repo_per_hour: Limit = 60
    runs_per_author_per_hour: Limit = 5


class WrittenRules(_Keys):
    """The operator's agents, channels, sources and rules, with `${VAR}` not yet replaced."""

    model_config = ConfigDict(title="rules.json")

    schema_url: str | None = Field(default=None, alias="$schema", exclude=True)
    timezone: Annotated[Name, AfterValidator(time_zone)] = "UTC"
    ask_first: Annotated[tuple[str, ...], OneOrMany] = (
        "deleting data",
        "spending money",
        "messages to outsiders",
    )
    allow_commands: Names = ()
    """Build and test commands to add to the guard's allow-list."""
    sources: dict[Name, SourceSettings] = Field(default_factory=dict)
    agents: dict[Name, AgentSettings] = Field(default_factory=dict)
    channels: dict[Name, ChannelSettings] = Field(default_factory=dict)
    default_channels: Names = Field(default_factory=lambda keys: tuple(keys.get("channels", ())))
    """Every channel, unless the file names some."""
    rules: tuple[RuleSettings, ...] = ()
    elsewhere: tuple[Any, ...] = ()
    budgets: Budgets = Budgets()
    probes: tuple[ProbeCredential, ...] = ()

    @model_validator(mode="after")
    def _references_are_defined(self) -> Self:
        for channel in self.default_channels:
            _require(channel, "channels", self.channels, ("defaultChannels",))
        names = set()
        for index, rule in enumerate(self.rules):
            if rule.name in names:
                raise WrongKey(("rules", index, "name"), "is taken by an earlier rule. Rename one.")
            names.add(rule.name)
            _require(rule.to, "agents", self.agents, ("rules", index, "to"))
            for channel in rule.channels or ():
                _require(channel, "channels", self.channels, ("rules", index, "channels"))
            for key, events in (("when", rule.when), ("emits", rule.emits)):
                if self.sources and events and events.source and events.source != "github":
                    _require(
                        events.source, "sources", self.sources, ("rules", index, key, "source")
                    )
        return self

    @model_validator(mode="after")
    def _groups_agree(self) -> Self:
        slots: dict[str, int | None] = {}
        for index, rule in enumerate(self.rules):
            if slots.setdefault(rule.group or rule.name, rule.parallel) != rule.parallel:
                cause = "must be the same for every rule in a group."
                raise WrongKey(("rules", index, "parallel"), cause)
        return self


def _require(name: str, section: str, known: Iterable[str], path: KeyPath) -> None:
    """Raise `WrongKey` for the key at `path` unless `name` is defined in `section`."""
    if name not in known:
        hint = did_you_mean(name, known) or " Add it there."
        raise WrongKey(path, f"names {spell((name,))}, which is not in `{section}`.{hint}")


class Rules(WrittenRules):
    """The rules in force, with `${VAR}` replaced. `Rules()` is the empty file."""

    warnings: tuple[str, ...] = ()
    """One message for each setting that won't work, with its fix. Everything else runs."""

    def secrets(self) -> frozenset[str]:
        secrets = {
            text for channel in self.channels.values() for text in channel.addresses().values()
        }
        for agent in self.agents.values():
            secrets |= {value for name, value in agent.env.items() if looks_secret(name, value)}
        return frozenset(secrets).union(*(probe.secrets() for probe in self.probes))
