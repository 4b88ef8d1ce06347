"""A `command` agent that says what a test tells it to, and keeps what it was given."""

import json
import sys

PROGRAM = """
import json, os, pathlib, sys
folder = pathlib.Path(sys.argv[1])
turn = len(list(folder.glob("given-*")))
context = json.loads(pathlib.Path(os.environ["AUTOLOOP_CONTEXT"]).read_text())
given = {"data": context, "prompt": sys.argv[2], "cwd": os.getcwd(), "env": dict(os.environ)}
(folder / f"given-{turn:04}-{os.getpid()}").write_text(json.dumps(given))
replies = json.loads((folder / "replies").read_text())
reply = replies[min(turn, len(replies) - 1)]
exec(reply["code"])
print(reply["message"])
"""


def receipt(conclusion="Done.", **keys):
    return f"{conclusion}\n\n```autoloop\n{json.dumps(keys)}\n```" if keys else conclusion


class ScriptedAgent:
    """It writes outside its worktree, so it needs `AUTOLOOP_SANDBOX=none`."""

    def __init__(self, folder):
        self._folder, self._replies = folder, []
        folder.mkdir(parents=True)
        command = [sys.executable, "-I", "-S", "-c", PROGRAM, str(folder), "{prompt}"]
        self.settings = {"use": "command", "command": command}

    def says(self, message="", code=""):
        """Its next reply. The last one is repeated. `code` is Python that it runs first."""
        self._replies += self._replies[-1:] * (len(self.given) - len(self._replies))
        self._replies.append({"message": message, "code": code})
        (self._folder / "replies").write_text(json.dumps(self._replies))
        return self

    @property
    def given(self):
        """For each turn so far: `data`, `prompt`, `cwd` and `env`."""
        texts = (file.read_text() for file in sorted(self._folder.glob("given-*")))
        return [json.loads(text) for text in texts if text]
