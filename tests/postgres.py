"""A scratch PostgreSQL server, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import psycopg

from bot.store.database import Database

PASSWORD = "correct-horse-battery"


def server_folder():
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found).parent if found else None


class Postgres:
    def __init__(self, durable=False):
        self._folder, self._numbers, self._template = Path(tempfile.mkdtemp()), count(1), None
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        password = self._folder / "password"
        password.write_text(PASSWORD)
        password.chmod(0o644)
        self._run(
            "initdb", "-U", "autoloop", "-A", "password", "-E", "UTF8", "-N", "--pwfile", password
        )
        self._options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync={durable}"
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "-l", self._folder / "log", "-o", self._options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-m", mode)

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def url(self, name):
        return f"postgresql://autoloop:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def empty_database(self, template="template0"):
        name = f"test{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def migrated_database(self):
        """Copying one is quicker than migrating each."""
        if self._template is None:
            database = Database(self.empty_database())
            database.migrate()
            database.close()
            self._template = database.url.database
        return self.empty_database(self._template)

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        command = [server_folder() / program, "-D", self._folder / "data", *arguments]
        done = subprocess.run(
            command, user=self._user, cwd=self._folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
