"""Real `autoloop up` and `autoloop worker` processes, each in a home of its own."""

import os
import re
import signal
import subprocess
import sys

from tests.installation import Installation


class Member(Installation):
    """It is stopped by signals, and keeps the real time."""

    _crash = None

    def launch(self, *arguments, program=("-m", "bot.cli")):
        self._log = self.home.with_suffix(".log")
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-I", *program, *map(str, arguments)],
                env={"PATH": os.environ["PATH"], **self.env},
                stderr=log,
            )

    @property
    def log(self):
        return self._log.read_text()

    def ready(self):
        def started():
            assert self.process.poll() is None, self.log
            return re.search(r"Listening on (\S+)|Joined as", self.log)

        self.url = self.until(started, "the process to start")[1]
        return self


class Fleet:
    def __init__(self, folder, database_url, github=None, rules=None, **env):
        self.members = []
        self._folder, self._url, self._github = folder, database_url, github
        self._rules, self._env = rules or {}, env

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for member in self.members:
            member.process.send_signal(signal.SIGCONT)
            member.process.terminate()
        for member in self.members:
            member.process.wait()

    def up(self, name, slots=0):
        return self._add(name, "up", "--port", 0, "--slots", slots)

    def worker(self, name, slots=2, **env):
        return self._add(name, "worker", "--slots", slots, **env)

    def ready(self):
        return [member.ready() for member in self.members]

    def _add(self, name, *arguments, **env):
        member = Member(self._folder / name, self._github, self._url)
        member.env |= self._env | env
        member.rules(**self._rules)
        member.launch(*arguments, "--name", name)
        self.members.append(member)
        return member
