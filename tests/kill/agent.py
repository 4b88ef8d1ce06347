"""One program for every task. It notes what it is given, and starts a process that would linger.

Both hold a shared lock on `alive`, so whoever can lock it alone knows that none is left.
"""

import fcntl
import json
import os
import subprocess
import sys
import time
from pathlib import Path

RECEIPTS = {
    "review": {"review": {"verdict": "pass"}},
    "triage": {"triage": {"labels": ["bug"], "comment": "It is a bug."}},
    "analyse": {"criteria": [{"text": "It is mended", "check": "test -f mended"}]},
    "work": {"change": {"title": "Mend it"}},
}


def main(folder):
    alive = os.open(folder / "alive", os.O_RDONLY)
    fcntl.flock(alive, fcntl.LOCK_SH)
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.Popen(["sleep", "60"], pass_fds=[alive], **quiet)
    given = json.loads(Path(os.environ["AUTOLOOP_CONTEXT"]).read_text())
    time.sleep(0.2)
    if given["task"] == "work":
        Path("mended").write_text("yes")
    with (folder / "given").open("a") as notes:
        notes.write(f"\n{json.dumps([given.get('events'), given.get('answers')])}")
    ask = {"ask": [{"title": "Go on?", "options": ["Yes", "No"]}]}
    receipt = RECEIPTS.get(given["task"], ask if given.get("events") else {})
    print(f"Done.\n```autoloop\n{json.dumps(receipt)}\n```")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
