import pytest

from bot.settings.repository import SettingsFile, read_settings
from pipeline.settings import AutoRule


def read(auto, inherited=None):
    own = SettingsFile("own.yml", f"deliver:\n  auto: {auto}\n".encode())
    return read_settings(own, inherited and SettingsFile("owner.yml", inherited.encode()))


def test_authors_are_read_however_people_write_them():
    text = "{a: {authors: [Dependabot, '@Ann', app/renovate, 'ci[bot]'], updates: Patch}}"
    authors = ("dependabot", "ann", "renovate[bot]", "ci[bot]")
    assert read(text).deliver.auto == (AutoRule("a", authors, updates=("patch",)),)


@pytest.mark.parametrize(
    ("rule", "told"),
    [
        ("{only_paths: [docs/**]}", "a` needs `authors`, `approved: true` or both."),
        ("{approved: false}", "a` needs `authors`"),
        ("{authors: ['*']}", "a.authors[0]` must be a login"),
        ("{authors: ['@acme/core']}", "a.authors[0]` must be a login"),
        ("{authors: [ann, autoloop]}", "a.authors[1]` can't be autoloop"),
        ("{authors: [], approved: true}", "a.authors` must not be empty"),
        ("{authors: ann, only_paths: []}", "a.only_paths` must not be empty"),
        ("{authors: ann, only_paths: off}", "a.only_paths` must not be empty"),
        ("{authors: ann, only_paths: }", "a.only_paths` must not be empty"),
        ("{authors: ann, only_paths: ['!src/**']}", "a.only_paths` only excludes"),
        ("{authors: ann, updates: []}", "a.updates` must not be empty"),
        ("{authors: ann, updates: [pach]}", "must be patch, minor or major."),
        ("{approved: true, updates: patch}", "a.updates` needs `authors`"),
        ("{authors: ann, per_day: 0}", "a.per_day` must be at least 1."),
        ("{authors: ann, paths: [docs/**]}", "a.paths` is not a setting."),
    ],
)
def test_a_mistake_never_widens_a_rule(rule, told):
    assert told in read(f"{{a: {rule}}}").problem


def test_a_repositorys_rules_replace_its_owners():
    owner = "deliver: {auto: {bumps: {authors: dependabot}}}"
    assert [rule.name for rule in read("", owner).deliver.auto] == ["bumps"]
    assert [rule.name for rule in read("{docs: {approved: yes}}", owner).deliver.auto] == ["docs"]
    assert read("false", owner).deliver.auto == ()
