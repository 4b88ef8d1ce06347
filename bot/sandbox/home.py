"""Reads and writes in an agent's home, where the last run may have left anything at all."""

import os
from pathlib import Path

from bot.workspace.removal import remove_tree

_LARGEST_FILE = 1 << 20


def make_folder(home: Path, relative: str | Path) -> Path:
    """Create a folder in the home, and return it.

    Any link on the way is replaced, since it could lead the service's writes out of the home.
    """
    folder = home
    for name in Path(relative).parts:
        folder /= name
        if folder.is_symlink() or not folder.is_dir():
            folder.unlink(missing_ok=True)
            folder.mkdir(mode=0o700)
        folder.chmod(0o700)
    return folder


def remove(home: Path, relative: str | Path) -> Path:
    """Remove whatever is at this place in the home, and return its path."""
    path = make_folder(home, Path(relative).parent) / Path(relative).name
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    path.unlink(missing_ok=True)
    return path


def write(home: Path, relative: str | Path, text: str) -> Path:
    path = remove(home, relative)
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(text, encoding="utf-8", errors="replace")
    return path


def read(home: Path, relative: str | Path) -> str:
    """Return a file's text, or an empty string unless it is a plain file behind no link."""
    path = make_folder(home, Path(relative).parent) / Path(relative).name
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return ""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(_LARGEST_FILE)
