"""Runs the demo from an installation outside the checkout, which has no lock file."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, cwd, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(ROOT / "script/uv", "build", "--wheel", "--out-dir", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """Return one folder for both installations, so that the dependencies are compiled once."""
    return tmp_path_factory.mktemp("tools")


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_goes_from_an_issue_to_proven_live(tmp_path, tools, source):
    places = {"UV_TOOL_DIR": str(tools / "lib"), "UV_TOOL_BIN_DIR": str(tools / "bin")}
    install = ("tool", "install", "--reinstall-package", "autoloop-bot")
    run(ROOT / "script/uv", *install, source(tmp_path), cwd=tmp_path, **places)
    for name in ("bot", "pipeline"):  # A project's own folders must not stand in for ours.
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit(9)")

    settings = {"AUTOLOOP_HOME": str(tmp_path / "own"), "AUTOLOOP_SHADOW": "1"}
    printed = run(tools / "bin/autoloop", "demo", cwd=tmp_path, **settings)

    for step in ("review", "checks", "merge", "deploy", "live"):
        assert f"  {step:<11}passed" in printed
    story = printed.partition("$ autoloop why acme/shop#2")[2]
    for part in ("reporter answered Q1", "started a mission", "added the label", "is live."):
        assert part in story
    assert "is to repair the failure of `test`" in story
    assert not (tmp_path / "own").exists()
