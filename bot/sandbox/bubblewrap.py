"""Turns what a program may see into bubblewrap's arguments. Paths are the same inside and out."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.sandbox.paths import follow, real, within

_SYSTEM = ("usr", "bin", "sbin", "lib*", "nix/store")
# Only these parts of /etc are shown, because services keep their passwords there.
_SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.*", "localtime", "os-release", "mime.types", "fonts"),
    *("hosts", "resolv.conf", "nsswitch.conf", "gai.conf", "services", "protocols"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem"),
    *("java*", "maven/m2.conf", "maven/logging", "python3*"),
)
_STAND_IN_FOR_ROOT = 1000


@dataclass(frozen=True)
class View:
    """The paths that a program sees besides the system's. The rule for the deeper path wins."""

    cwd: Path
    writable: Sequence[Path] = ()
    readable: Sequence[Path] = ()
    mounts: Sequence[Path] = ()
    """Read-only paths that the operator named.

    Unlike `readable`, one inside a hidden folder is not shown.
    """
    own_network: bool = False
    """Whether the program gets a network with nothing but a loopback, in place of the host's."""


def accounts(home: str) -> dict[str, str]:
    """Return the content of the sandbox's /etc/passwd and /etc/group, by path.

    Java and Node look their user up, and take the home folder from there.
    """
    user, group = _identity()
    return {
        "/etc/passwd": f"agent:x:{user}:{group}::{home}:/bin/bash\n",
        "/etc/group": f"agent:x:{group}:\n",
    }


def arguments(view: View, hidden: Sequence[Path]) -> list[str]:
    """Return bubblewrap's options for showing the view and covering the `hidden` paths."""
    user, group = _identity()
    return [
        *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts"),
        *("--unshare-cgroup-try", "--uid", str(user), "--gid", str(group), "--cap-drop", "ALL"),
        *(["--unshare-net"] if view.own_network else []),
        *("--die-with-parent", "--new-session", "--tmpfs", "/tmp"),
        *(word for mount in _mounts(view, [real(path) for path in hidden]) for word in mount),
        *("--dev", "/dev", "--proc", "/proc"),
        # If root starts bubblewrap, the kernel's settings are writable whatever `--uid` says.
        *("--ro-bind", "/proc/sys", "/proc/sys"),
        *("--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger"),
        *("--chdir", str(real(view.cwd))),
    ]


def _identity() -> tuple[int, int]:
    return os.getuid() or _STAND_IN_FOR_ROOT, os.getgid() or _STAND_IN_FOR_ROOT


def _mounts(view: View, hidden: list[Path]) -> Iterator[tuple[str, ...]]:
    """Yield the options for each mount, parents first, and then for the links that lead to them."""
    system = [path for name in _SYSTEM for path in Path("/").glob(name)]
    system += [path for name in _SYSTEM_SETTINGS for path in Path("/etc").glob(name)]
    mounts = [path for path in view.mounts if not within(real(path), hidden)]
    readable = [*system, *mounts, *view.readable, view.cwd]

    plan = {real(path): "--ro-bind" for path in readable if os.path.exists(path)}  # noqa: PTH110
    plan |= {real(path): "--bind" for path in view.writable}
    for secret in sorted(hidden):
        _hide(secret, plan)

    for path, how in sorted(plan.items()):
        if how != "hide":
            yield how, str(path), str(path)
        elif path.is_dir():
            yield "--tmpfs", str(path)
        else:
            yield "--ro-bind", os.devnull, str(path)
    for link in sorted({link for path in (*readable, *view.writable) for link in follow(path)[1]}):
        if _rule_for(link, plan)[1] == "hide":
            yield "--symlink", str(link.readlink()), str(link)


def _hide(secret: Path, plan: dict[Path, str]) -> None:
    """Add a cover for the secret to the plan, if the plan would otherwise show it."""
    above, how = _rule_for(secret, plan)
    if how == "hide" or not secret.exists():
        return
    plan[secret] = "hide"
    if how == "--bind":
        # A mount point can't be renamed. Any other folder above the secret could be, and the
        # next run would find the secret under its new name.
        plan |= {folder: how for folder in secret.parents if folder.is_relative_to(above)}


def _rule_for(path: Path, plan: dict[Path, str]) -> tuple[Path, str]:
    """Return the nearest planned path at or above `path`, and its rule. The default is to hide."""
    rules = ((above, plan[above]) for above in (path, *path.parents) if above in plan)
    return next(rules, (Path("/"), "hide"))
