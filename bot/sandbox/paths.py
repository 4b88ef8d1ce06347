"""Where a path leads, and by which symbolic links."""

from collections.abc import Iterable, Sequence
from pathlib import Path

_MOST_LINKS = 40  # as in Linux


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def follow(path: Path) -> tuple[Path, list[Path]]:
    """Return the real path, and the real location of each symbolic link on the way to it."""
    here, ahead = Path("/"), list(path.absolute().parts[1:])
    links: list[Path] = []
    while ahead and len(links) < _MOST_LINKS:
        name = ahead.pop(0)
        here = here.parent if name == ".." else here / name
        try:
            target = here.readlink()
        except OSError:
            continue
        links.append(here)
        here, ahead = Path("/"), [*(here.parent / target).parts[1:], *ahead]
    return here, links


def link_within(path: Path, folders: Sequence[Path]) -> Path | None:
    """Return the first link on the way to `path` that lies in one of these real folders."""
    return next((link for link in follow(path)[1] if within(link, folders)), None)


def real(path: Path) -> Path:
    return follow(path)[0]
