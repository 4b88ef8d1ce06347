"""The command line, but it logs the time at which each run reaches the code that starts agents."""

import sys
import time

from bot.agents.runner import Runner
from bot.cli import main

run = Runner.run


def logged(*arguments):
    print(f"dispatched {time.time()}", file=sys.stderr, flush=True)
    return run(*arguments)


Runner.run = logged
main()
