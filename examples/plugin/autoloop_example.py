"""A source, an agent and a channel for autoloop. docs/plugins.md explains them."""

import json
from pathlib import Path

from bot.agents.protocol import Reply
from bot.channels.plain import plain
from bot.sources.protocol import same


class Backups:
    """A backup tool that posts {"run": 7, "job": "db", "ok": false, "log": "..."}."""

    def is_genuine(self, webhook, secret):
        return same(webhook.headers.get("x-backup-token", ""), secret)

    def events(self, webhook):
        report = json.loads(webhook.body)
        yield {
            "id": report["run"],
            "type": "backup.done" if report["ok"] else "backup.failed",
            "subject": report["job"],
            "detail": report.get("log"),
        }


class Piped:
    """A program that takes its prompt on standard input and prints its receipt."""

    resumes = False
    guarding = "impossible"

    def warnings(self, agent):
        return ["A `piped` agent ignores `model`."] if agent.model else []

    async def converse(self, stage):
        output = bytearray()
        code = await stage.run(
            stage.program("assistant"), {}, stage.assignment.prompt, output.extend
        )
        if code:
            return Reply(trouble=stage.failure(f"The program exited with code {code}"))
        return Reply(output.decode(errors="replace"))


class Journal:
    """Appends each card to the file in `url`."""

    async def send(self, post, settings, http):
        with Path(settings.url).open("a", encoding="utf-8") as file:
            file.write(f"{plain(post, 10_000)}\n\n")
