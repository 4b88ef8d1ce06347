"""Finds a test's own processes by a word on their command line."""

import asyncio
from contextlib import suppress
from pathlib import Path


def running(marker):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if str(marker).encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return found


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)
