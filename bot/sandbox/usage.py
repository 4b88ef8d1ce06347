"""Measures what a program and its descendants use. These functions block, so call them in a thread.

A process may end and a file may go at any moment, and is then left out.
"""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_BLOCK = 512
_LEAST_FOR_A_FILE = 4096
"""An empty file takes no block, but a disk runs out of inodes too."""


def descendants(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.Error:
        return []


def threads(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.num_threads()
    return total


def uses_more_memory(processes: Sequence[psutil.Process], limit: int) -> bool:
    """Return whether the processes use more than `limit` bytes, counting shared pages once.

    Telling which pages are shared is slow, so it is done only if it could change the answer.
    """
    resident = {}
    for process in processes:
        with suppress(psutil.Error):
            resident[process] = process.memory_info().rss
    if sum(resident.values()) <= limit:
        return False
    total = 0
    for process, size in resident.items():
        try:
            total += getattr(process.memory_full_info(), "pss", size)  # Only Linux has it.
        except psutil.AccessDenied:
            total += size
        except psutil.Error:
            continue
    return total > limit


def files_in_memory(processes: Sequence[psutil.Process]) -> int:
    """Return the size of the sandbox's own folders, such as /tmp, which are kept in memory.

    The first two processes are bubblewrap's: one outside the sandbox, and one inside.
    """
    sizes = {}
    with suppress(OSError):
        ours = {device for device, _ in _memory_mounts("self")}
        for process in processes[:2]:
            for device, place in _memory_mounts(str(process.pid)):
                folder = f"/proc/{process.pid}/root{place}"
                # While the sandbox is built, the place may still show another file system.
                with suppress(OSError):
                    if device not in ours and Path(folder).stat().st_dev == device:
                        sizes[device] = shutil.disk_usage(folder).used
    return sum(sizes.values())


def _memory_mounts(pid: str) -> Iterator[tuple[int, str]]:
    """Yield the device and the mount point of each tmpfs that a process sees."""
    for line in Path(f"/proc/{pid}/mountinfo").read_bytes().splitlines():
        if b" - tmpfs " in line:
            _, _, device, _, place, *_ = line.split()
            unescaped = place.decode("unicode_escape").encode("latin-1")
            yield os.makedev(*map(int, device.split(b":"))), os.fsdecode(unescaped)


@dataclass(frozen=True)
class Written:
    size: int
    complete: bool
    """False if a folder that has changed can't be read, so that its files are not counted."""


def written_since(
    start: float, folders: Iterable[Path], processes: Iterable[psutil.Process]
) -> Written:
    """Return the space of the files that were created or changed since `start`.

    That covers the folders, and the files that the processes hold open after deleting them. The
    time of change is the inode's, which a program can't set back.
    """
    sizes, complete = {}, True

    def count(status: os.stat_result) -> bool:
        if changed := status.st_ctime >= start:
            sizes[status.st_dev, status.st_ino] = max(status.st_blocks * _BLOCK, _LEAST_FOR_A_FILE)
        return changed

    waiting = [(str(folder), True) for folder in folders]
    while waiting:
        folder, changed = waiting.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        is_new = count(status)
                        if stat.S_ISDIR(status.st_mode):
                            waiting.append((entry.path, is_new))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            complete = complete and not changed
    for process in processes:
        with suppress(OSError):
            for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(OSError):
                    status = descriptor.stat()
                    if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                        count(status)
    return Written(sum(sizes.values()), complete)


def space_used(folders: Iterable[Path]) -> int:
    """Return the space in use on the file systems that hold these folders, by anybody."""
    sizes = {}
    for folder in folders:
        with suppress(OSError):
            sizes[folder.stat().st_dev] = shutil.disk_usage(folder).used
    return sum(sizes.values())
