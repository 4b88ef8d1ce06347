import json
import re
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from bot.settings.document import SettingsModel, schema_of
from bot.settings.repository import SettingsFile, normalise, read_settings
from bot.settings.repository_keys import Keys
from bot.settings.repository_schema import WrittenSettings
from bot.settings.yaml_syntax import parse_yaml
from pipeline.settings import (
    BadSettings,
    ByEnvironment,
    ByWorkflow,
    DeliverSettings,
    FixSettings,
    FreezeSettings,
    LiveSettings,
    RepairSettings,
    RerunSettings,
    ReviewSettings,
    Settings,
    Timeouts,
    TriageSettings,
)

SCHEMA = schema_of(WrittenSettings)
DOCS = Path(__file__).parents[2] / "docs"
EVERYTHING = """\
mode: shadow
deliver:
  label: ship it
  trusted_apps: ["Renovate[bot]"]
  review: {agent: critic}
  checks: [test, lint]
  ignore_checks: ["preview/*"]
  settle: 90s
  merge: {method: rebase}
  in_flight: 2
  hold_on_red: true
  freeze: [{from: Fri 16:00, to: Mon 08:00, timezone: Europe/Berlin, reason: Weekend}]
  deploy: {environment: production}
  live: {url: "https://example.com/version", field: build.commit, every: 5}
  skip_deploy_paths: ["docs/**"]
  timeouts: {review: 5m, checks: 2h, deploy: 1d}
  rerun: {checks: ["e2e*"], times: 2}
  repair: {agent: coder, for: [checks, conflicts], rounds: 2, approve: risky}
issues:
  triage: {agent: triager, labels: [bug, défaut]}
  fix:
    agent: coder
    label: robot
    setup: ["uv sync"]
    autonomy: cautious
    cross_check: [critic]
    max_rounds: 3
"""
EXPECTED = Settings(
    "shadow",
    DeliverSettings(
        label="ship it",
        trusted_apps=("renovate",),
        review=ReviewSettings("critic"),
        checks=("test", "lint"),
        ignore_checks=("preview/*",),
        settle=90,
        merge_method="rebase",
        in_flight=2,
        hold_on_red=True,
        freeze=(FreezeSettings("Fri 16:00", "Mon 08:00", "Europe/Berlin", "Weekend"),),
        deploy=ByEnvironment("production"),
        live=LiveSettings("https://example.com/version", field="build.commit", every=5),
        skip_deploy_paths=("docs/**",),
        timeouts=Timeouts(review=300, checks=7200, deploy=86400),
        rerun=RerunSettings(("e2e*",), times=2),
        repair=RepairSettings("coder", ("checks", "conflicts"), rounds=2, approve="risky"),
    ),
    TriageSettings("triager", ("bug", "défaut")),
    FixSettings("coder", "robot", ("uv sync",), "cautious", ("critic",), 3),
)


TARGETS = """
deliver:
  targets:
    api:
      paths: ["api/**"]
      deploy: {environment: api}
      live:
        url: https://example.com/version
        require: {status: ok, db.up: true, replicas: 3, error: null}
        soak: 10m
        alerts: {source: monitor, subjects: ["Shop*"]}
    library: {deploy: {workflow: release.yml}, holds_line: false}
"""


def read(own=None, inherited=None):
    def file(name, text):
        data = text.encode() if isinstance(text, str) else text
        return None if text is None else SettingsFile(name, data)

    return read_settings(file("own.yml", own), file("owner.yml", inherited))


@pytest.mark.parametrize(
    "saved",
    [
        EVERYTHING,
        EVERYTHING.encode("utf-8-sig"),
        EVERYTHING.replace("\n", "\r\n").encode("utf-16"),
        EVERYTHING.encode("utf-16-le"),
        EVERYTHING.encode("utf-16-be"),
        EVERYTHING.encode("utf-32"),
        EVERYTHING.replace("\n", "\r"),
        EVERYTHING.replace(" ", "\xa0"),
        f"---\n{EVERYTHING}---\n",
    ],
    ids=range(9),
)
def test_every_key_is_read_however_the_file_was_saved(saved):
    assert read(saved) == EXPECTED


def test_no_key_is_accepted_and_then_left_out_of_the_settings(monkeypatch):
    texts = [EVERYTHING, TARGETS, "deliver: {deploy: {workflow: cd.yml}}"]
    texts.append("deliver: {auto: {bumps: {authors: dependabot}}}")
    files = [parse_yaml(text.encode(), "own.yml").validate(WrittenSettings) for text in texts]
    sections = Keys.__subclasses__()
    keys = {(section, key) for section in sections for key in section.model_fields}
    used = set()

    def note_use(section, key):
        used.add((type(section), key))
        return object.__getattribute__(section, key)

    monkeypatch.setattr(SettingsModel, "__getattribute__", note_use)
    for file in files:
        file.to_record()

    assert keys - used == set()


@pytest.mark.parametrize("text", [None, "", "\ufeff", "# later\n", "---\n", "deliver:\nissues:\n"])
def test_a_file_that_says_nothing_gives_the_defaults(text):
    assert read(text) == Settings()


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("rerun: true", {"rerun": RerunSettings()}),
        ("rerun: off", {"rerun": None}),
        ("repair: {agent: a, for: review}", {"repair": RepairSettings("a", ("review",))}),
        ("checks: test", {"checks": ("test",)}),
        ("checks: [3.10, on, 010, 1e3, no]", {"checks": ("3.10", "on", "010", "1e3", "no")}),
        ("checks: 3.10", {"checks": ("3.10",)}),
        ("checks: on", {"checks": ("on",)}),
        ('checks: "off"', {"checks": ("off",)}),
        ("checks: test (3.10, linux)", {"checks": ("test (3.10, linux)",)}),
        ("checks: None", {"checks_optional": True}),
        ("checks: [none]", {"checks": ("none",)}),
        ("checks: false", {"checks_optional": False}),
        ("merge: {method: Squash}", {"merge_method": "squash"}),
        ("merge: {method: \uff4d\uff45\uff52\uff47\uff45}", {"merge_method": "merge"}),
        ("review: no", {"review": None}),
        ("review: yes", {"review": ReviewSettings()}),
        ("settle: 1h 30m", {"settle": 5400}),
        ("settle: 2 Minutes", {"settle": 120}),
        ("settle: false", {"settle": 0}),
        ('in_flight: "3"', {"in_flight": 3}),
        ("deploy: {workflow: deploy.yml}", {"deploy": ByWorkflow("deploy.yml")}),
        ("deploy: {workflow: cd.yml, job: ship}", {"deploy": ByWorkflow("cd.yml", "ship")}),
        ("timeouts: {<<: {review: &t 1m, live: 5}, live: *t}", {"timeouts": Timeouts(60, live=60)}),
    ],
)
def test_what_people_type_is_read_as_meant(line, meant):
    assert read(f"deliver:\n  {line}\n").deliver == DeliverSettings(**meant)


@pytest.mark.parametrize(("word", "mode"), [("on", "on"), ("OFF", "off"), ("false", "off")])
def test_the_mode_is_no_boolean_to_trip_over(word, mode):
    assert read(f"mode: {word}").mode == mode


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("cheks: [test]", "`deliver.cheks` is not a setting. Did you mean `checks`?"),
        ("zzz:", "`deliver.zzz` is not a setting. The keys here are label,"),
        ("merge: {method: sqash}", "must be squash, merge or rebase. Did you mean `squash`?"),
        ("merge: squash", "`deliver.merge` must hold keys and values. The keys here are method."),
        ("merge: false", "`deliver.merge` can't be switched off"),
        ("label: b", "`deliver.label` is repeated from line 2"),
        ("checks: test, lint", "`deliver.checks` may be one name or several"),
        ("checks: [test (3.10, linux)]", "`deliver.checks[0]` is cut off at a comma"),
        ("checks: true", "must list names"),
        ("checks: [“test”]", "quotes are curly"),
        ("checks: [test", "not valid YAML"),
        ("skip_deploy_paths: [**/*.md]", "Put quotes around"),
        ("skip_deploy_paths: !docs", "Put quotes around"),
        ("checks: !!python/object/apply:os.getcwd []", "as a tag"),
        ("\tsettle: 1", "tab"),
        ("settle: soon", "`deliver.settle` must be a duration"),
        ("settle: -5", "must be a duration"),
        ("settle: .inf", "must be a duration"),
        ("settle: 1:30", "must be a duration"),
        ("settle: 999d", "at most 365d"),
        ("review: {override: nobody}", "`deliver.review.override`"),
        ("review: {guide: Check the session.}", "`deliver.review.guide`"),
        ("review: {guide: {'auth/**': [One, Two]}}", "`deliver.review.guide"),
        ("in_flight: 0", "`deliver.in_flight` must be at least 1"),
        ("in_flight: 1.5", "must be a whole number"),
        ("timeouts: {live: 0}", "`deliver.timeouts.live` must be at least"),
        ("deploy: {}", "needs either `environment` or `workflow`"),
        ("deploy: {environment: a, workflow: b}", "needs either"),
        ("live: {field: sha}", "`deliver.live.url` is missing"),
        ("live: {url: 'file:///version'}", "starts with https://"),
        ("live: {url: 'https://example.com:port/'}", "starts with https://"),
        ("live: {url: 'https://me:hunter2@example.com'}", "must not hold a user name"),
        ("live: {url: 'https://example.com', field: a, header: b}", "only one of"),
        ("live: {url: 'https://example.com', pattern: '('}", "not a regular expression"),
        ("live: {url: 'https://example.com', pattern: \"\\d\"}", "Use single quotes"),
        ("live: {url: 'https://example.com', pattern: '((a{99}){99}){99}'}", "repeats too much"),
        ("live: {url: 'https://example.com', pattern: '(?x)a{9 999 999}'}", "repeats too much"),
        ("checks: " + "[" * 30_000, "nested more than 20 deep"),
        ("checks: &self [*self]", "aliases make this too large"),
        ("<<: &self {<<: *self}", "aliases make this too large"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_told_with_its_file_line_and_cause(line, told):
    problem = read(f"deliver:\n  label: a\n  {line}\n").problem

    assert problem.startswith("own.yml, line 3: ")
    assert told in problem
    assert "hunter2" not in problem


@pytest.mark.parametrize(
    ("data", "told"),
    [
        ("- deliver\n", "line 1: the file must hold keys and values"),
        ("mode: on\n---\nmode: off\n", "line 3: a second document"),
        ("```yaml\nmode: on\n```\n", "line 1: remove the Markdown code fence"),
        ("mode: on\n# café\n".encode("cp1252"), "line 2: this is not UTF-8 text"),
        (b"\xef\xbb\xbfmode: on\n\xe9\n", "line 2: this is not UTF-8 text"),
        ("#" * 65537, "larger than the limit of 64 KiB"),
        ('"`@all\\n": 1', "`?@all?` is not a setting"),
    ],
    ids=range(7),
)
def test_a_file_that_is_wrong_as_a_whole_is_refused(data, told):
    assert told in read(data).problem


def test_aliases_cannot_blow_up_memory():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]

    assert "aliases make this too large" in read("\n".join(["k0: &k0 x", *levels])).problem


@pytest.mark.parametrize(
    ("setting", "key"),
    [
        ("live: {url: 'https://example.com/v?key=${TOKEN}'}", "live.url"),
        ("live: {url: 'https://example.com/v?key=${{ secrets.TOKEN }}'}", "live.url"),
        ("live: {url: 'https://$HOST/version'}", "live.url"),
        ("live: {url: 'https://example.com', field: '${FIELD:-sha}'}", "live.field"),
        ("deploy: {environment: '${{ vars.TARGET }}'}", "deploy.environment"),
        ("deploy: {workflow: cd.yml, job: '${JOB}'}", "deploy.job"),
        ("checks: [lint, 'test-${PYTHON}']", "checks"),
        ("skip_deploy_paths: '$DOCS/**'", "skip_deploy_paths"),
    ],
)
def test_a_variable_is_refused_since_nothing_fills_it_in(setting, key):
    assert f"`deliver.{key}` holds a variable" in read(f"deliver: {{{setting}}}").problem


@pytest.mark.parametrize(
    "text",
    [
        "deliver: {live: {url: 'https://example.com/v?$select=sha', field: $.sha}}",
        "deliver: {ignore_checks: ['test (${{ matrix.os }})']}",
        "issues: {fix: {agent: coder, setup: ['make -C ${HOME}']}}",
    ],
)
def test_a_dollar_sign_with_another_meaning_is_kept(text):
    assert isinstance(read(text), Settings)


def test_a_job_needs_its_workflow():
    assert "goes with `workflow`" in read("deliver: {deploy: {environment: a, job: b}}").problem


def test_a_usual_pattern_is_accepted():
    pattern = r"build ([0-9a-f]{8}-){3}(?<sha>[0-9a-f]{7,40})"
    text = f"deliver: {{live: {{url: 'http://example.com', pattern: '{pattern}'}}}}"

    assert read(text).deliver.live.pattern == pattern


def test_the_owners_file_applies_except_for_live():
    inherited = read(None, EVERYTHING)

    assert inherited.deliver.live is None
    assert inherited == read(re.sub(r"  live:.*\n", "", EVERYTHING))


def test_a_key_replaces_the_inherited_one_whole():
    own = "deliver: {timeouts: {live: 1m}, checks: e2e}\nissues: {fix: {agent: other}}"

    settings = read(own, EVERYTHING)

    assert settings.deliver.timeouts == Timeouts(live=60)
    assert settings.deliver.checks == ("e2e",)
    assert settings.fix == FixSettings("other")
    assert (settings.mode, settings.deliver.label) == ("shadow", "ship it")
    assert settings.triage == EXPECTED.triage


def test_false_switches_an_inherited_key_off():
    own = "deliver: {review: false, deploy: false, trusted_apps: false}\nissues: {triage: false}"

    settings = read(own, EVERYTHING)

    assert (settings.deliver.review, settings.deliver.deploy, settings.triage) == (None,) * 3
    assert settings.deliver.trusted_apps == ()
    assert settings.fix == EXPECTED.fix
    assert read("issues: false", EVERYTHING).fix is None


def test_a_trusted_app_is_known_by_its_slug():
    assert read("deliver: {trusted_apps: 'Renovate [bot]'}").deliver.trusted_apps == ("renovate",)
    assert "names of Apps" in read("deliver: {trusted_apps: '[bot]'}").problem


def test_a_mistake_in_the_owners_file_names_that_file():
    assert read("mode: on", "\nmod: on").problem.startswith("owner.yml, line 2: `mod`")


@pytest.mark.parametrize(
    ("own", "told"),
    [
        ("issues: {fix: {agent: a, label: Ship It}}", "own.yml, line 1: `issues.fix.label`"),
        ("issues: {triage: {agent: a, labels: robot}}", "own.yml, line 1: `issues.triage.labels"),
        ("deliver: {label: bug}", "owner.yml, line 20: `issues.triage.labels[0]`"),
        ("deliver: {label: delivered}", "own.yml, line 1: `deliver.label`"),
    ],
)
def test_a_label_that_starts_work_has_no_other_use(own, told):
    assert read(own, EVERYTHING).problem.startswith(told)


@pytest.mark.parametrize("mistake", [b"typo: 1", b"issues: [", b"issues: caf\xe9", b"a: 1\na: 2"])
def test_a_broken_file_still_tells_its_mode_and_label(mistake):
    settings = read(b"mode: off # for now\ndeliver:\n  # ours\n  label: 'ship'\n" + mistake)

    assert settings == BadSettings(settings.problem, label="ship", mode="off")


def test_a_broken_file_inherits_mode_and_label():
    settings = read("typo: 1", EVERYTHING)

    assert (settings.mode, settings.label) == ("shadow", "ship it")


@pytest.mark.parametrize(
    "text", [EVERYTHING, "", "deliver: {checks: none, review: no}"], ids=range(3)
)
def test_the_normalised_file_means_the_same_and_fits_the_schema(text):
    keys = normalise(SettingsFile("own.yml", text.encode()))

    assert read(json.dumps(keys)) == read(text)
    jsonschema_rs.validate(SCHEMA, keys)


def test_the_schema_accepts_a_good_file_and_marks_a_typo():
    assert jsonschema_rs.is_valid(SCHEMA, yaml.safe_load(EVERYTHING))
    assert not jsonschema_rs.is_valid(SCHEMA, {"deliver": {"cheks": []}})


def test_the_manuals_example_is_valid():
    [example] = re.findall(r"```yaml\n(.*?)```", (DOCS / "settings.md").read_text(), re.DOTALL)

    assert read(example).deliver.live.field == "build.commit"


def test_targets_replace_an_inherited_deploy_and_are_not_inherited_themselves():
    api, library = read(TARGETS, "deliver: {deploy: {environment: production}}").deliver.all_targets

    assert (api.name, api.paths, api.live.soak) == ("api", ("api/**",), 600)
    required = {"status": "ok", "db.up": "true", "replicas": "3", "error": "null"}
    assert (dict(api.live.require), library.holds_line) == (required, False)
    assert read("mode: on", TARGETS).deliver.all_targets == ()


@pytest.mark.parametrize(
    ("deliver", "cause"),
    [
        (
            "{deploy: {environment: a}, targets: {b: {deploy: {environment: b}}}}",
            "beside `targets`",
        ),
        ("{targets: {a: {paths: [a]}}}", "`deliver.targets.a` needs `deploy`, `live` or both"),
        ("{targets: {'a b': {deploy: {environment: a}}}}", "must be a name"),
        ("{live: {url: 'https://example.com', alerts: {source: a}}}", "Set `soak` too"),
        ("{live: {url: 'https://example.com', require: {a: [b]}}}", "`deliver.live.require.a`"),
    ],
)
def test_a_mistake_in_a_target_is_named(deliver, cause):
    assert cause in read(f"deliver: {deliver}").problem
