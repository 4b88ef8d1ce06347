import asyncio
import gc
import gzip
import io
import os
import shutil
import sqlite3
import subprocess
import tarfile
import threading
import zlib
from contextlib import closing

import pytest

from bot.settings.operator import load_operator
from bot.store import github_sessions, sessions
from bot.workspace import checkpoints
from bot.workspace.mirror import Mirrors, Remote
from bot.workspace.worktrees import Worktrees
from tests.admin.init.processes import read_until, started
from tests.features.triage.repository import cards, opened, question
from tests.installation import Installation
from tests.scripted import receipt


def paused_installation(home):
    installation = Installation(home)
    installation.rules(askFirst=["spending money"])
    installation.cli("pause")
    gc.collect()  # This closes the database, as the end of a real command does.
    return installation


@pytest.fixture
def laptop(tmp_path):
    return paused_installation(tmp_path / "laptop")


@pytest.fixture(scope="module")
def backed_up(tmp_path_factory):
    """An installation and the bytes of its backup, for tests that change neither."""
    folder = tmp_path_factory.mktemp("backed-up")
    installation = paused_installation(folder / "laptop")
    assert installation.cli("backup", folder / "backup.tar.gz").status == 0
    return installation, (folder / "backup.tar.gz").read_bytes()


@pytest.fixture
def server(tmp_path):
    return Installation(tmp_path / "the server")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.tar.gz"


def contents(home):
    files = (path for path in home.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files if not path.name.endswith(("-wal", "-shm"))}


def test_a_backup_taken_under_load_resumes_a_question_at_another_path(
    github, autoloop, shop, triager, server, file
):
    triager.says(receipt(triage={}, ask=[question()]))
    triager.says(receipt(triage={"labels": ["bug"]}))
    asking = opened(autoloop, shop)
    done, crowd = threading.Event(), []

    def open_issues():
        while not done.is_set() and len(crowd) < 40:
            crowd.append(shop.open_issue(f"Issue {len(crowd)}", by="admin"))
            github.webhooks.wait()

    load = threading.Thread(target=open_issues)
    load.start()
    autoloop.until(lambda: len(triager.given) > 1)
    saved = autoloop.cli("backup", file)
    done.set()
    load.join()
    autoloop.stop()
    assert (saved.status, file.stat().st_mode & 0o777) == (0, 0o600)

    server.github, server.env = github, autoloop.env | server.env
    assert server.cli("restore", file).status == 0
    assert server.cli("verify").status == 0
    assert [card["title"] for card in cards(server)] == ["Which browser?"]
    try:
        server.start()
        asking.comment("/autoloop answer 2", by="admin")
        server.until(lambda: "bug" in asking.labels)
    finally:
        server.stop()

    [resumed] = [turn for turn in triager.given if turn["data"]["answers"]]
    assert "Safari" in str(resumed["data"]["answers"])
    assert resumed["cwd"].startswith(str(server.home))
    [restored] = server.open_store().history("operator", ["operator.restored"])
    assert restored.fact.backed_up_at < restored.fact.at


def test_an_unpublished_checkpoint_and_a_session_survive_the_move(
    github, laptop, server, file, tmp_path
):
    origin = github.create_repo("acme/shop")
    (secret := tmp_path / "secret").write_text("not for the backup")

    async def token():
        return github.token("acme")

    async def work():
        mirrors = Mirrors(laptop.home)
        await mirrors.of(Remote(2, origin.clone_url, token)).ensure(origin.head)
        mirror = mirrors.of(Remote(1, origin.clone_url, token))
        worktree = await Worktrees(mirrors).checkout("thread", mirror, origin.head)
        (worktree.path / "fix.py").write_text("fixed")
        made = await checkpoints.checkpoint(worktree, "Fix it", lambda path: False)
        (worktree.path / "link").symlink_to(secret)
        os.mkfifo(worktree.path / "pipe")
        return made.sha

    sha = asyncio.run(work())
    (laptop.home / "threads/a").mkdir(parents=True)
    (laptop.home / "threads/a/session").write_text("so far")
    assert laptop.cli("backup", file).status == 0
    shutil.rmtree(laptop.home)

    assert server.cli("restore", file).status == 0

    mirrors = Mirrors(server.home)
    worktree = asyncio.run(Worktrees(mirrors).resume("thread", mirrors.named("1")))
    shown = subprocess.check_output(["git", "show", "HEAD:fix.py"], cwd=worktree.path)
    assert (worktree.head, shown) == (sha, b"fixed")
    assert (worktree.path / "link").readlink() == secret
    assert (server.home / "threads/a/session").read_text() == "so far"
    assert not mirrors.named("2").folder.exists()


def test_a_key_outside_the_home_comes_along(github, laptop, server, file, tmp_path):
    (key := tmp_path / "downloaded.pem").write_text(github.private_key)
    (laptop.home / ".env").write_text(f"AUTOLOOP_APP_ID=1\nAUTOLOOP_PRIVATE_KEY_PATH={key}\n")
    laptop.cli("backup", file)
    key.unlink()

    server.cli("restore", file)

    assert load_operator(server.env).private_key == github.private_key
    assert (server.home / "app.pem").stat().st_mode & 0o777 == 0o600


def test_what_a_restore_replaces_is_set_aside_even_if_it_is_broken(laptop, file):
    (laptop.home / ".env").write_text("AUTOLOOP_SHADOW=1")
    laptop.cli("backup", file)
    (laptop.home / "autoloop.db").write_text("ruined")
    (laptop.home / ".env").write_text("not a setting")

    restored = laptop.cli("restore", file, "--json").json

    assert (laptop.home / restored["set_aside"] / "autoloop.db").read_text() == "ruined"
    assert "everything" in laptop.cli("status").out.lower()


def test_a_restore_revives_no_sign_in_and_names_the_keys_that_work_again(laptop, file):
    laptop.cli("key", "create", "leaked")
    with closing((store := laptop.open_store()).database):
        cookie, code = sessions.begin_session(store, "admin"), sessions.invite(store, "admin")
        persons = github_sessions.begin(store, "token")
    laptop.cli("backup", file)
    laptop.cli("key", "revoke", "leaked")

    restored = laptop.cli("restore", file)

    store = laptop.open_store()
    assert sessions.find_session(store, cookie) is None
    assert sessions.accept_invitation(store, code) is None
    assert github_sessions.find_token(store, persons) is None
    assert "even if they were revoked since: leaked." in restored.err


def repacked(data, change):
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        files = change({each.name: tar.extractfile(each).read() for each in tar if each.isfile()})
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as tar:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def flipped(data, start):
    """Some bits change nothing, such as that of a distance within a run of zeros."""
    for at in range(start, len(data)):
        damaged = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
        try:
            gzip.decompress(damaged)
        except (OSError, EOFError, zlib.error):
            return damaged
    raise AssertionError("no bit matters")


def with_database(change):
    return lambda data: repacked(data, lambda f: f | {"autoloop.db": change(f["autoloop.db"])})


def from_the_future(database):
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.deserialize(database)
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        return connection.serialize()


DAMAGE = {
    "empty": lambda data: b"",
    "text": lambda data: b"Not found\n",
    "cut in half": lambda data: data[: len(data) // 2],
    "without its last byte": lambda data: data[:-1],
    "one bit flipped": lambda data: flipped(data, len(data) // 2),
    "a bit of its checksum flipped": lambda data: flipped(data, len(data) - 6),
    "another program's": lambda data: repacked(data, lambda files: {"notes": b""}),
    "leading out": lambda data: repacked(data, lambda files: files | {"../rules.json": b""}),
    "a corrupt database": with_database(lambda data: data[:8192] + bytes(len(data) - 8192)),
    "a newer database": with_database(from_the_future),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_backup_is_refused_before_anything_is_replaced(backed_up, file, damage):
    laptop, backup = backed_up
    file.write_bytes(DAMAGE[damage](backup))
    before = contents(laptop.home)

    refused = laptop.cli("restore", file)

    assert refused.status == 1
    assert "Nothing was replaced" in refused.err or "newer autoloop" in refused.err
    assert contents(laptop.home) == before


def test_a_database_from_a_newer_version_is_refused_untouched(laptop):
    with closing(sqlite3.connect(laptop.home / "autoloop.db", isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (laptop.home / "autoloop.db").read_bytes()

    with started(laptop.home, "up", "--port", "0") as service:
        assert "newer autoloop" in service.stdout.read()
        assert service.wait() == 1

    assert (laptop.home / "autoloop.db").read_bytes() == before


def test_a_restore_and_a_second_service_are_refused_while_the_service_runs(laptop, file):
    laptop.cli("backup", file)
    with started(laptop.home, "up", "--port", "0") as service:
        read_until(service, "Listening")

        assert "already running" in laptop.cli("restore", file).err
        with started(laptop.home, "up", "--port", "0") as second:
            assert "already running" in second.stdout.read()
            assert second.wait() == 1


@pytest.mark.parametrize("place", ["", "missing/backup", "laptop/backup"])
def test_a_wrong_place_for_the_backup_is_refused(backed_up, place):
    laptop, _ = backed_up

    assert laptop.cli("backup", laptop.home.parent / place).status == 2


@pytest.mark.parametrize("command", ["backup", "restore"])
def test_with_postgresql_its_own_tool_is_named(server, file, command):
    server.env["AUTOLOOP_DATABASE_URL"] = "postgresql://bot:hunter2@127.0.0.1/bot"

    refused = server.cli(command, file)

    assert (refused.status, "pg_dump" in refused.err, "hunter2" in refused.err) == (2, True, False)
