import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.globs import matches, matches_list


@pytest.mark.parametrize(
    ("pattern", "hits", "misses"),
    [
        ("docs/**", ["docs/a.md", "docs/a/b/c"], ["docs", "docs2/a", "src/docs/a", "Docs/a"]),
        ("docs/*", ["docs/a.md", "docs/.hidden"], ["docs/a/b.md"]),
        ("**/*.md", ["a.md", "a/b/c.md", "a\nb/c.md"], ["a.mdx", "amd", "a.md/run.py", "a.md\n"]),
        ("*.md", ["a.md"], ["a/b.md"]),
        ("**.md", ["a.md", "a/b.md"], ["a.py"]),
        ("**/NOTES", ["NOTES", "a/NOTES"], ["MYNOTES", "a/MYNOTES"]),
        ("docs/**/*.md", ["docs/a.md", "docs/a/b/c.md"], ["docs.md"]),
        ("*.ya?ml", ["a.yml", "a.yaml"], ["a.yaaml", "a.yxml"]),
        ("v[0-9a]+/*", ["v12a/x"], ["v/x", "vb/x"]),
        (r"\[id\]/\*", ["[id]/*"], ["i/*", "[id]/a"]),
        ("a[b", ["a[b"], ["ab"]),
    ],
)
def test_patterns_read_as_on_github(pattern, hits, misses):
    assert [path for path in hits + misses if matches(path, pattern)] == hits


def test_the_last_pattern_that_matches_decides():
    patterns = ["docs/**", "!docs/site/**", "docs/site/*.md"]
    paths = ["docs/a", "docs/site/build.py", "docs/site/a.md", "app.py"]
    assert [path for path in paths if matches_list(path, patterns)] == ["docs/a", "docs/site/a.md"]


def test_a_pattern_that_would_backtrack_for_ever_gets_its_answer():
    assert not matches("a" * 4000, "*a" * 500 + "b")
    assert matches("a/" * 2000 + "b", "**/a+" * 300 + "/b")


PIECES = {"a": "a", "/": "/", "b?": "b?", "[ab]+": "[ab]+", "*a": "[^/]*a", "**b": ".*b"}
PIECES["/**/"] = "/(.*/)?"


@settings(max_examples=500)
@given(st.lists(st.sampled_from(sorted(PIECES)), max_size=4), st.text("ab/", max_size=6))
def test_it_agrees_with_a_regular_expression(pieces, path):
    expected = re.fullmatch("".join(PIECES[piece] for piece in pieces), path)
    assert matches(path, "".join(pieces)) == bool(expected)
