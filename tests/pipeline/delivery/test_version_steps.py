import pytest

from pipeline.delivery.auto.version_steps import step_between, steps_in_commit, steps_in_description
from tests.pipeline.delivery.bumps import commit_message, group, link, renovate, single

FIVE = [(f"tool{n}", "1.0.0", "1.0.1") for n in range(5)]
MANY = [(f"tool{n}", "1.0.0", "1.0.1") for n in range(500)]
TYPED = ("Package", "Type", "Update", "Change")
CUT = "\n\n_Description has been truncated_"
TRUNCATED = "> This PR body was truncated.\n\n" + renovate("`1.0.0` → `1.0.1`")[1]


@pytest.mark.parametrize(
    ("old", "new", "step"),
    [
        ("1.2.3", "1.2.4", "patch"),
        ("1.9.3", "1.10.0", "minor"),
        ("1.2.3", "2.0.0", "major"),
        ("0.2.3", "0.2.4", "patch"),
        ("0.2.3", "0.3.0", "major"),
        ("v4", "v5", "major"),
        ("12.2", "12.3", "minor"),
        ("7.1.3.1", "7.1.3.2", "patch"),
        ("2024.8.30", "2025.1.31", "major"),
        ("^15.0.1", "^15.0.4", "patch"),
        ("==8.3.4", "==8.4.2", "minor"),
        ("~> 5.1", "~> 5.2", "minor"),
        ("3.12.1-slim", "3.12.2-slim", "patch"),
        ("3.12.1-slim", "3.12.2-alpine", "unreadable"),
        ("~1.2.3", ">=1.2.4", "unreadable"),
        (">=1,<2", ">=1,<3", "unreadable"),
        ("1.2.3", "1.2.4-rc.1", "unreadable"),
        ("1.2.3-beta", "1.2.4-beta", "unreadable"),
        ("1.2.3", "1.2.4b1", "unreadable"),
        ("1.2.4", "1.2.3", "unreadable"),
        ("1.2.3", "1.2.3", "unreadable"),
        ("`1234567`", "`2345678`", "unreadable"),
        ("a1b2c3d", "d4e5f60", "unreadable"),
        ("1.2.3", "1.2.٤", "unreadable"),
        ("1.2.3", "1.2." + "9" * 5000, "unreadable"),
    ],
    ids=lambda value: value[:20],
)
def test_the_step_between_two_versions(old, new, step):
    assert step_between(old, new) == step


def retitled(title, text):
    return title, text[1]


def cut(text, before):
    return text[0], text[1][: text[1].index(before)] + CUT


DESCRIPTIONS = {
    "one update": (single("1.2.3", "1.2.4"), "patch"),
    "with a prefix and a directory": (
        retitled("build(deps): bump anvil from 1.2.3 to 1.3.0 in /web", single("1.2.3", "1.3.0")),
        "minor",
    ),
    "a title that says less than the description": (
        retitled("Bump anvil from 1.2.3 to 1.2.4", single("1.2.3", "2.0.0")),
        "patch major",
    ),
    "with the line ends of a browser's edit": (
        ("Bump anvil", single("1.2.3", "2.0.0")[1].replace("\n", "\r\n")),
        "major",
    ),
    "while Dependabot rebases": (
        ("Bump anvil", "[//]: # (dependabot-start)\nRebasing.\n\n" + single("1.2.3", "1.2.4")[1]),
        "patch",
    ),
    "a requirement": (
        ("Update anvil requirement from ~=1.2 to ~=1.3", "Updates the requirements on anvil."),
        "minor",
    ),
    "a requirement with two ends": (
        ("Update anvil requirement from <2,>=1 to >=1,<3", "Updates the requirements on anvil."),
        "unreadable",
    ),
    "a submodule": (single("`1a2b3c4`", "`5d6e7f8`"), "unreadable"),
    "two that go together": (
        (
            "Bump anvil and tongs",
            f"Bumps {link('anvil')} to 1.2.4 and updates ancestor dependency {link('tongs')}.\n\n"
            "Updates `anvil` from 1.2.3 to 1.2.4\n\nUpdates `tongs` from 3.0.0 to 4.0.0",
        ),
        "patch major",
    ),
    "a removal": (
        ("Bump anvil and tongs", "Removes `anvil`\n\nUpdates `tongs` from 3.0.0 to 3.0.1"),
        "patch unreadable",
    ),
    "a small group": (group(("a", "1.0.0", "1.0.1"), ("b", "2.0.0", "2.1.0")), "patch minor"),
    "a group in a directory": (group(("a", "1.0.0", "1.0.1"), directory="/web"), "patch"),
    "a group whose last is major": (group(*FIVE, ("z", "0.1.0", "0.2.0")), "patch major"),
    "a very large group": (group(*MANY, ("z", "1.0.0", "2.0.0")), "patch major"),
    "a cut group whose table is whole": (cut(group(*FIVE), "Updates `tool2`"), "patch"),
    "a cut table": (cut(group(*FIVE), "| [tool3]"), "patch unreadable"),
    "a cut group with no table": (cut(group(*FIVE[:3]), "Updates `tool2`"), "patch unreadable"),
    "quoted notes that stand in for what was cut": (
        cut(group(*FIVE[:2], notes="Updates `x` from 1.0.0 to 1.0.1"), "Updates `tool1`"),
        "patch unreadable",
    ),
    "quoted notes in Renovate's format": (
        single("1.0.0", "2.0.0", notes=renovate("`1.0.0` -> `1.0.1`")[1]),
        "major",
    ),
    "Renovate, with either arrow": (
        renovate("[`^1.0.0` -> `^1.0.1`](https://example.com/diff)", "`2.0.0` → `2.1.0`"),
        "patch minor",
    ),
    "Renovate, below 1.0": (
        renovate(("dependencies", "minor", "`0.21.1` → `0.34.0`"), columns=TYPED),
        "major",
    ),
    "Renovate knows of a larger step behind a range": (
        renovate(("dependencies", "major", "`>=1.0.0` → `>=1.0.1`"), columns=TYPED),
        "major",
    ),
    "Renovate's digest": (
        renovate(("final", "digest", "`1234567` → `2345678`"), columns=TYPED),
        "unreadable",
    ),
    "Renovate's lock file maintenance": (
        renovate(("", "lockFileMaintenance", "All locks refreshed"), columns=TYPED),
        "unreadable",
    ),
    "Renovate's pin": (renovate("`^1.0.0` → `1.0.4`"), "unreadable"),
    "Renovate's range with a bar": (renovate(r"`^1.0.0` → `^1.0.0 \|\| ^2.0.0`"), "unreadable"),
    "Renovate's replacement": (
        ("Replace", renovate("`1.0.0` → `1.0.1`")[1].replace(link("tool0"), "anvil → tongs")),
        "unreadable",
    ),
    "Renovate's table without its Change": (
        renovate(("patch",), columns=("Package", "Update")),
        "unreadable",
    ),
    "Renovate's cut table": (
        ("Update", TRUNCATED.partition("\n\n---")[0]),
        "patch unreadable",
    ),
    "Renovate's cut notes": (("Update", TRUNCATED.partition("</details>")[0]), "patch"),
    "a person's words": (("Move the shop from Paris to Rome", "It was time."), ""),
    "no description": (("Update dependency anvil to v2", ""), ""),
}


@pytest.mark.parametrize("name", DESCRIPTIONS)
def test_the_steps_that_a_title_and_a_description_name(name):
    (title, body), steps = DESCRIPTIONS[name]
    assert steps_in_description(title, body) == set(steps.split())


@pytest.mark.parametrize(
    ("message", "steps"),
    [
        (commit_message("1.2.3", "1.2.4", "patch"), "patch"),
        (commit_message("1.2.3", "2.0.0"), "major"),
        (commit_message("0.2.3", "0.3.0", "minor"), "major"),
        (commit_message("1.2.3", "1.2.4", "major"), "patch major"),
        ("Bump anvil from 1.2.3 to 1.2.4", ""),
    ],
)
def test_the_steps_that_dependabots_commit_names(message, steps):
    assert steps_in_commit(message) == set(steps.split())
