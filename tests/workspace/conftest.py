import os
import subprocess
from itertools import count

import pytest

from bot.workspace.mirror import Mirrors, Remote
from bot.workspace.worktrees import Worktrees

CLOCK = count(1_700_000_000, 10)


class Repo:
    """A person at an ordinary checkout."""

    def __init__(self, path):
        self.path = path

    def git(self, *args, check=True):
        now = f"{next(CLOCK)} +0000"
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "dev", f"GIT_{role}_EMAIL": "dev@example.com"}
            env[f"GIT_{role}_DATE"] = now
        done = subprocess.run(["git", *args], cwd=self.path, env=env, capture_output=True)
        assert done.returncode == 0 or not check, done.stderr
        return os.fsdecode(done.stdout).rstrip("\n")

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files=None, message=None):
        self.write(files or {})
        self.git("add", "--all")
        return self.commit_index(message)

    def commit_index(self, message=None):
        self.git("commit", "--allow-empty", "-m", message or f"Change {next(CLOCK)}")
        return self.head

    def pin(self, path, sha, url=None):
        """Commits a submodule."""
        if url:
            self.git("config", "-f", ".gitmodules", f"submodule.{path}.path", path)
            self.git("config", "-f", ".gitmodules", f"submodule.{path}.url", url)
            self.git("add", ".gitmodules")
        (self.path / path).mkdir(parents=True, exist_ok=True)
        self.git("update-index", "--add", "--cacheinfo", f"160000,{sha},{path}")
        return self.commit_index()

    def files(self):
        found = (path for path in self.path.rglob("*") if path.is_file())
        names = (path.relative_to(self.path) for path in found)
        return {str(n): (self.path / n).read_text() for n in names if ".git" not in n.parts}

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def at():
    return Repo


@pytest.fixture
def new_repo(tmp_path):
    ids = count(1)

    async def token():
        return ""

    def make(name):
        repo = Repo(tmp_path.resolve() / name)
        repo.path.mkdir(parents=True)
        repo.git("init", "--initial-branch=main")
        repo.remote = Remote(next(ids), str(repo.path), token)
        return repo

    return make


@pytest.fixture
def origin(new_repo):
    repo = new_repo("origin")
    repo.commit({"README.md": "shop\n", "app.py": "".join(f"line {n}\n" for n in range(1, 41))})
    return repo


@pytest.fixture
def mirrors(tmp_path):
    return Mirrors(tmp_path / "auto loop")


@pytest.fixture
def mirror(mirrors, origin):
    return mirrors.of(origin.remote)


@pytest.fixture
def worktrees(mirrors):
    return Worktrees(mirrors)
