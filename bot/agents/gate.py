"""A socket in the sandbox where a program asks before a tool call. The service decides, outside.

One JSON line each way: the call, then `{"refusal": REASON}` or `{"refusal": null}`.
Whoever asks must take any other answer, or none, as a refusal.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.agents.stage import LONGEST_MESSAGE, Event, Stage

Decide = Callable[[Event], str | None]


@asynccontextmanager
async def gate(stage: Stage, decide: Decide) -> AsyncIterator[Path]:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError, ValueError):
            refusal = decide(json.loads(await reader.readline()))
            writer.write(json.dumps({"refusal": refusal}).encode() + b"\n")

    # Not in the agent's home: a socket's path may have only about 100 bytes.
    with TemporaryDirectory(prefix="autoloop-") as folder:
        path = Path(folder, "gate")
        with closing(await asyncio.start_unix_server(answer, path, limit=LONGEST_MESSAGE)):
            stage.show(path.parent)
            yield path
