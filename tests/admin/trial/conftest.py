import io
import sys

import pytest

from tests.installation import Installation
from tests.needs import need_program


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("7\n2\n"))
    return Installation(tmp_path / "home")


@pytest.fixture
def sandboxed(home):
    need_program("bwrap")
    home.env["AUTOLOOP_SANDBOX"] = "bubblewrap"
    return home
