import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.guard.shell import expand, parse
from tests.needs import need_program

PRINT = r"printf '%s\0' start "
PIECES = [
    *("a", "b", "é", "1", " ", " ", " ", "\t", "\n", "-", "=", ":", ",", ".", "%", "@", "!", "#"),
    *("'", '"', "\\", "$", "*", "?", "[", "]", "{", "}", "~", "|", ";", "&", "(", ")", "`", "^"),
    *("'a b'", "'|'", '"a;b"', '"a$"', '"\\""', '"\\a"', "''", "\\ ", "\\*", "[ab]", "'*'", "d/"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    (folder / "d").mkdir()
    for name in ("a", "ab", "a b", ".a", "b.a", "*", "d/a", "d/.b"):
        (folder / name).touch()
    return folder


def run_by_bash(source, folder):
    """With no PATH and no way to redirect, all that can run is the builtin `printf`."""
    environment = {"PATH": str(folder / "nowhere"), "HOME": str(folder), "LC_ALL": "C.UTF-8"}
    command = [need_program("bash"), "--norc", "-c", source]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return done.stdout.decode().split("\0")[:-1]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_a_plain_command_has_the_arguments_that_bash_gives_it(folder, arguments):
    parsed = parse(PRINT + arguments)
    if parsed.form == "plain":
        (words,) = parsed.commands
        ours = [argument for word in words[2:] for argument in expand(word, str(folder))]
        assert ours == run_by_bash(PRINT + arguments, folder)


@given(st.lists(st.text("ab |&;<>()$`*?[]{}~#!\\\"'é", max_size=6), max_size=4))
def test_anything_in_single_quotes_is_plain(folder, arguments):
    quoted = ["'" + argument.replace("'", "'\"'\"'") + "'" for argument in arguments]
    parsed = parse(" ".join(["echo", *quoted]))
    assert parsed.form == "plain"
    assert [expand(word, str(folder))[0] for word in parsed.commands[0][1:]] == arguments


def test_every_command_of_a_compound_line_is_found():
    parsed = parse("a 1 | b && for x in 1; do c $(d) > out; done")
    assert sorted(words[0] for words in parsed.commands) == [">", "a", "b", "c", "d"]
