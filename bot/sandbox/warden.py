"""Supervises a program, so that nothing that it starts outlives the program or the service.

Usage: warden LIFELINE GRACE wrapped|bare|LAUNCH PROGRAM [ARGUMENT...]

LIFELINE is the descriptor of a pipe from the service. A byte on it asks for TERM, followed by KILL
after GRACE seconds. If the pipe closes, the service is gone, however it died, and KILL is sent at
once. `wrapped` says that PROGRAM is bubblewrap, which is told the folder and the variables itself.
LAUNCH is the descriptor of a file that holds the program's folder and then each variable's name and
value, all ended by NUL. `bare` leaves it the warden's own: a service of the first release asks for
that, and may still be running when its package is upgraded.

This file is run as a script, and may import only the standard library.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

CANNOT_START = 127
_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.02


def watch(
    lifeline: int, grace: float, wrapped: bool, argv: list[str], launch: int | None = None
) -> int:
    """Run the program, kill what it leaves behind, and return its exit code as a shell would."""
    if sys.platform == "linux":
        # Daemons that leave their session then become our children, and can still be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.set_inheritable(lifeline, False)
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    cwd, env = (None, None) if launch is None else _read_launch(launch)
    try:
        child = subprocess.Popen(argv, cwd=cwd, env=env, start_new_session=True, close_fds=False)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr)
        return CANNOT_START
    os.close(0)  # so that a write to a program that has closed its input fails

    if _asked_to_stop(child, lifeline, signals):
        _terminate(child.pid, spare_child=wrapped)
        deadline = time.monotonic() + grace
        while child.poll() is None and time.monotonic() < deadline:
            if select.select([lifeline], [], [], _POLL_SECONDS)[0] and not os.read(lifeline, 1):
                break
    _kill(child.pid)
    code = child.wait()
    return code if code >= 0 else 128 - code


def _read_launch(descriptor: int) -> tuple[bytes, dict[bytes, bytes]]:
    with os.fdopen(descriptor, "rb") as file:
        cwd, *words = file.read().split(b"\0")[:-1]
    return cwd, dict(zip(words[::2], words[1::2], strict=True))


def _asked_to_stop(child: subprocess.Popen[bytes], lifeline: int, signals: int) -> bool:
    """Wait, and return True if a graceful stop is requested.

    Return False if the program exits or the service is gone.
    """
    while child.poll() is None:
        if lifeline in select.select([lifeline, signals], [], [])[0]:
            return bool(os.read(lifeline, 1))
        if signal.SIGTERM in os.read(signals, 64):
            return True
    return False


def _terminate(child: int, *, spare_child: bool) -> None:
    # bubblewrap answers TERM by killing everything in it, which would leave no time to tidy up.
    for pid in _descendants() or [-child]:
        if not (spare_child and abs(pid) == child):
            _send(pid, signal.SIGTERM)


def _kill(child: int) -> None:
    _send(-child, signal.SIGKILL)  # without /proc, the process group is all that we can find
    while [pid for pid in _descendants() if _send(pid, signal.SIGKILL)]:
        time.sleep(_POLL_SECONDS)


def _send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _descendants() -> list[int]:
    """Return the ids of all living processes below this one, as /proc shows them."""
    children: dict[int, list[int]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):  # it ended while we looked
            state, parent, *_ = (process / "stat").read_bytes().rpartition(b")")[2].split()
            if state != b"Z":
                children.setdefault(int(parent), []).append(int(process.name))
    found = children.pop(os.getpid(), [])
    for pid in found:
        found += children.pop(pid, [])
    return found


if __name__ == "__main__":
    lifeline, grace, how, *argv = sys.argv[1:]
    launch = int(how) if how.isdecimal() else None
    sys.exit(watch(int(lifeline), float(grace), how == "wrapped", argv, launch))
