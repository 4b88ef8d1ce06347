"""Removes files and folders in which an agent may have left anything."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp


def remove_tree(path: Path) -> None:
    """Remove a file or a tree, following no link. Raise `OSError` if some of it stays.

    This uses `rm`, since `shutil.rmtree` gives up on deep trees and on read-only folders.
    """
    if not os.path.lexists(path) or _succeeds("rm", "-rf", "--", path):
        return
    if not path.is_symlink():  # `chmod -R` follows a link that it is given, and no other.
        _succeeds("chmod", "-R", "--", "u+rwx", path)
    if not _succeeds("rm", "-rf", "--", path):
        raise OSError(f"Can't remove {path}. Remove it by hand.")


@contextmanager
def scratch_folder(prefix: str = "autoloop-") -> Iterator[str]:
    """Yield a temporary folder that an agent may write in.

    Before Python 3.11.8, the clean-up of `TemporaryDirectory` changes the mode of a link's target.
    """
    folder = mkdtemp(prefix=prefix)
    try:
        yield folder
    finally:
        with suppress(OSError):
            remove_tree(Path(folder))


def _succeeds(*command: str | Path) -> bool:
    env = {"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])}
    return subprocess.run(command, env=env, stderr=subprocess.DEVNULL).returncode == 0
