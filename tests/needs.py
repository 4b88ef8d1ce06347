"""A test that needs a missing program skips on a laptop and fails in CI."""

import os
import shutil

import pytest


def need(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_program(name):
    path = shutil.which(name)
    need(path, f"the program `{name}`")
    return path
