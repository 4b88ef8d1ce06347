"""Judges actions in a sandbox of its own, which shows the same files as the agent's.

In the service, `ls /some/folder/*` would be expanded on the host, and the reason for refusing it
would name files that the agent can't see.
"""

import json
import pickle
import sys
from contextlib import suppress

from bot.guard.answers import to_answer
from bot.guard.check import check


def serve() -> None:
    """Takes the arguments of `check` from the service, and answers with a line of JSON each."""
    with suppress(EOFError):
        while True:
            verdict = check(*pickle.load(sys.stdin.buffer))
            print(json.dumps(to_answer(verdict)), flush=True)


if __name__ == "__main__":
    serve()
