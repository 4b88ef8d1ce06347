import json
import re
from pathlib import Path

import pytest

from bot.admin import recipes
from bot.features.rules.routing import takers
from tests.features.rules.shop import rule

NAMES = recipes.names()


@pytest.mark.parametrize("name", NAMES)
def test_a_recipe_is_added_and_its_sample_runs(shop, name):
    recipe = recipes.load(name)
    shop.rules(rule())
    shop.agent.says("Done.")

    assert shop.hub.cli("recipes", "add", name).status == 0
    assert shop.hub.cli("recipes", "try", name).status == 0
    shop.hub.settle()

    given = shop.agent.given[0]
    assert recipe.rule["prompt"] in given["prompt"]
    assert given["data"]["events"][0]["summary"] == recipe.sample["summary"]
    assert {file.name for file in Path(given["cwd"]).iterdir()} == set(recipe.files)
    assert shop.state["runs"][0]["state"] == "done"
    if source := recipe.rule["when"].get("source"):
        found = takers(shop.hub.context.rules.current(), source, recipe.sample["type"], None)
        assert [each.name for each in found] == [name]


@pytest.mark.parametrize(
    "before",
    [
        None,
        "{}",
        "// Nothing yet",
        '{"rules": null, "agents": {}}',
        '\ufeff// "rules": [\r\n{"elsewhere": [{"rules": []}], /* mine */ "rules": [],\r\n}',
    ],
)
def test_all_recipes_fit_into_one_file_and_what_was_there_stays(hub, before):
    file = hub.home / "rules.json"
    if before is not None:
        file.write_text(before)

    for name in NAMES:
        assert hub.cli("recipes", "add", name).err == ""

    checked = hub.cli("check", file, "--json")
    assert (sorted(each["name"] for each in checked.json["rules"]), checked.err) == (NAMES, "")
    comments = re.findall(r"//[^\r]*|/\*.*\*/", before or "")
    assert all(comment in file.read_text() for comment in comments)
    assert comments or json.loads(file.read_text())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["morning-brief"], "already"),
        (["morning-breif"], "morning-brief"),
        (["website-watch", "--agent", "nobody"], "not in `agents`"),
        (["website-watch", "--repo", "shop"], "OWNER/REPO"),
    ],
)
def test_a_recipe_that_cannot_be_added_changes_nothing(hub, arguments, cause):
    hub.cli("recipes", "add", "morning-brief")
    before = (hub.home / "rules.json").read_bytes()

    assert cause in hub.cli("recipes", "add", *arguments).err
    assert (hub.home / "rules.json").read_bytes() == before


def test_a_broken_file_is_left_alone(hub):
    (hub.home / "rules.json").write_text("{oops")

    assert hub.cli("recipes", "add", "morning-brief").status == 2
    assert (hub.home / "rules.json").read_text() == "{oops"


def test_the_manual_lists_the_seven(hub):
    manual = (Path(__file__).parents[3] / "docs/rules.md").read_text()
    listed = [each["name"] for each in hub.cli("recipes", "--json").json["recipes"]]

    assert len([name for name in listed if f"`{name}`" in manual]) == len(NAMES) == 7
