"""Makes bubblewrap behave as it does on a machine that denies it something."""

import os

from tests.needs import need_program


def wrap_bubblewrap(folder, monkeypatch, line):
    """Put a `bwrap` on the PATH that runs this line of shell, and then the real one."""
    wrapper = folder / "bin" / "bwrap"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\n{line}\nexec {need_program("bwrap")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
