"""Whatever a settings file holds, it is read or refused in one line."""

import json

import yaml
from hypothesis import given
from hypothesis import strategies as st

from bot.settings.json_syntax import parse_json
from tests.fuzz import targets
from tests.fuzz.samples import RULES
from tests.settings.test_repository import EVERYTHING

words = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8)


def trees(leaves):
    return st.recursive(
        st.none() | st.booleans() | leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
        max_leaves=6,
    )


values = trees(words | st.integers() | st.floats() | st.sampled_from(["off", "none", "* * * * *"]))
syntax = st.lists(
    st.sampled_from([*"[]{}:,&*!|>?#'\"\\/-%<\n\t 0a", "<<: ", "\\u", "---"]), max_size=4
)


@st.composite
def mistyped(draw, text):
    data = text.encode()
    start = draw(st.integers(0, len(data)))
    typed = draw(st.binary(max_size=3) | syntax.map(lambda parts: "".join(parts).encode()))
    return data[:start] + typed + data[start + draw(st.integers(0, 12)) :]


@st.composite
def with_any_value(draw, tree):
    if not isinstance(tree, dict | list) or draw(st.integers(0, 4)) == 4:
        return draw(values)
    changed = tree.copy()
    key = draw(st.sampled_from(list(tree) if isinstance(tree, dict) else range(len(tree))))
    changed[key] = draw(with_any_value(tree[key]))
    return changed


def files_like(text, tree):
    changed = with_any_value(tree).map(lambda value: json.dumps(value, ensure_ascii=False).encode())
    return st.binary() | mistyped(text) | changed


@given(files_like(EVERYTHING, yaml.safe_load(EVERYTHING)))
def test_any_repository_file_is_read_or_refused(data):
    targets.settings(data)


@given(files_like(json.dumps(RULES, indent=1), RULES))
def test_any_rules_file_is_read_or_refused(data):
    targets.rules(data)


@given(trees(words | st.integers() | st.floats(-1e300, 1e300)), st.booleans())
def test_plain_json_is_read_as_the_standard_library_reads_it(value, escaped):
    text = json.dumps(value, ensure_ascii=escaped)

    assert parse_json(text.encode(), "a").value == json.loads(text, parse_int=str, parse_float=str)
