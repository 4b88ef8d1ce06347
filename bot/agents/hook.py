"""Asks the gate about one tool call, from inside the sandbox. It needs only the standard library.

As a `PreToolUse` hook of Claude Code or Codex: hook.py SOCKET [WHAT TO PRINT FOR A YES]
"""

import json
import socket
import sys

BLOCK = 2


def ask(gate: str, call: object) -> str | None:
    """The reason why not, or None for a yes."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(gate)
            connection.sendall(json.dumps(call).encode() + b"\n")
            refusal = json.loads(connection.makefile("rb").readline())["refusal"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        return f"Refused, since autoloop's guard gave no answer: {error}."
    return None if refusal is None else str(refusal)


if __name__ == "__main__":
    if (reason := ask(sys.argv[1], json.load(sys.stdin.buffer))) is not None:
        print(reason, file=sys.stderr)
        sys.exit(BLOCK)
    sys.stdout.write("".join(sys.argv[2:]))
