"""Nothing that an agent can write decides what the host loads, mounts or removes."""

import os
import sys
import venv
from dataclasses import replace
from pathlib import Path

import pytest

from bot.sandbox.commands import run_command
from bot.sandbox.installations import installation
from tests.agents.turns import shell


async def test_only_the_program_gets_its_variables(host):
    # The loader of each program that gets these variables writes a log, named after its process id.
    log = host.home / "loader"
    env = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(log), "ODD": "--bind\n/ é="}

    reply = await host.turn(shell('echo "$ODD"; pwd', env=env))

    assert f"--bind\n/ é=\n{host.worktree}\n" in reply.message
    assert not list(host.home.glob("loader.*"))


async def test_without_a_sandbox_the_program_has_its_folder_and_variables(host):
    host.operator = replace(host.operator, sandbox="none")
    script = 'echo "$ODD"; pwd; readlink /proc/$PPID/cwd'

    reply = await host.turn(shell(script, env={"ODD": "a=\né"}))

    assert reply.message == f"a=\né\n{host.worktree}\n/\n"


async def test_a_variable_cannot_add_an_option_to_the_sandbox(host):
    reply = await host.turn(shell("echo ran", env={"A": "a\0--setenv\0B\0b"}))

    assert (reply.message, reply.trouble.kind) == ("", "setup")


@pytest.mark.parametrize("way", ["a #! line", "a link"])
async def test_a_program_in_the_folder_brings_no_installation(host, way):
    other = host.root / "billing"
    for part in ("bin", "lib", "conf"):
        (other / part).mkdir(parents=True)
    (other / "conf/db.ini").write_text("private")
    tool, program = other / "bin/tool", host.worktree / "run"
    tool.write_text(f"#!/bin/sh\ncat '{other}/conf/db.ini'")
    tool.chmod(0o755)
    if way == "a link":
        program.symlink_to(tool)
    else:
        program.write_text(f"#!{tool}\n")
        program.chmod(0o755)

    unmounted = await host.turn({"use": "command", "command": ["./run"]})
    mounted = await host.turn({"use": "command", "command": ["./run"], "mounts": [str(other)]})

    assert (unmounted.message, mounted.message) == ("", "private")


async def test_a_script_in_the_folder_gets_its_interpreter_from_the_operators_path(host):
    program = host.worktree / "run"
    program.write_text("#!/usr/bin/env python3\nimport sys; print(sys.prefix)")
    program.chmod(0o755)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])

    reply = await host.turn({"use": "command", "command": ["./run"], "env": {"PATH": path}})

    assert reply.message == f"{sys.prefix}\n"


async def test_a_mount_that_became_a_link_is_refused(host):
    (host.root / "diary").write_text("private")
    mount = host.worktree / "tools"
    mount.symlink_to(host.root)

    reply = await host.turn(shell("cat tools/diary", mounts=[str(mount)]))

    assert reply.message == ""
    assert f"the link {mount}" in reply.trouble.cause


async def test_a_temporary_home_goes_whatever_it_holds_and_no_link_is_followed(host):
    outside = host.root / "outside"
    outside.touch()
    outside.chmod(0o644)
    script = f"cd; pwd; mkdir -p locked {'d/' * 1200}; ln -s '{outside}' locked/l; chmod 500 locked"

    finished = await run_command(script, host.operator, cwd=host.worktree, timeout=60)

    assert finished.exit_code == 0
    assert not Path(finished.tail.strip()).exists()
    assert outside.stat().st_mode & 0o777 == 0o644


async def test_a_python_that_was_built_without_memfd_create(host, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)

    reply = await host.turn(shell('echo "$A"', env={"A": "given"}))

    assert reply.message == "given\n"


@pytest.mark.parametrize("command", [[".venv/bin/python", ".venv/bin/tool"], [".venv/bin/tool"]])
async def test_a_virtual_environment_in_the_folder_has_its_python(host, command):
    environment = host.worktree / ".venv"
    venv.create(environment, symlinks=True)
    tool = environment / "bin/tool"
    tool.write_text("#!.venv/bin/python\nimport ssl, sys; print(sys.prefix, sys.version)")
    tool.chmod(0o755)

    reply = await host.turn({"use": "command", "command": command, "env": {"PATH": os.defpath}})

    assert reply.message.endswith(f".venv {sys.version}\n")


def test_a_link_to_another_projects_python_shows_nothing_of_that_project(tmp_path):
    other, folder = tmp_path / "billing/.venv", tmp_path / "folder"
    venv.create(other, symlinks=True)
    folder.mkdir()
    (folder / "python").symlink_to(other / "bin/python")

    shown = installation(folder / "python", os.defpath, [folder])

    assert not [path for path in shown if path.resolve().is_relative_to(other.parent)]
