"""What the model's proxy adds to a streamed call, measured by an agent of the real service."""

import json
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.agents.model_calls import Vendor, caller
from tests.bench.load import Source
from tests.bench.measuring import capped, installed, up

ROUNDS, REQUEST_BYTES = 100, 200_000

_AGENT = f"""
import http.client, urllib.parse
turn = {{"role": "user", "content": [{{"type": "text", "text": "x" * 950}}]}}
messages = [turn] * {REQUEST_BYTES // 1000}
request = {{"model": "claude-opus-4-6", "stream": True, "messages": messages}}
body = json.dumps(request).encode()
def first_byte(base):
    url, start = urllib.parse.urlsplit(base), time.perf_counter()
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path + "/v1/messages", body, {{"x-api-key": "any"}})
    answer = connection.getresponse()
    assert answer.status == 200 and answer.read(1)
    seconds = time.perf_counter() - start
    answer.read()
    time.sleep(0.02)
    return seconds
sides = os.environ["ANTHROPIC_BASE_URL"], os.environ["DIRECT"]
json.dump([[first_byte(side) for side in sides] for _ in range({ROUNDS})], open("draft", "w"))
os.rename("draft", "samples")
"""


def proxy():
    with Vendor() as vendor, TemporaryDirectory() as folder:
        # With a list as its `network`, each request is also screened for the vendor's own tools.
        network = [vendor.url.removeprefix("http://")]
        agent = caller(_AGENT, vendor.url, env={"DIRECT": vendor.url}, network=network)
        when = {"source": "bench", "types": ["issues.opened"]}
        rule = {"name": "all", "when": when, "to": "caller", "cwd": folder}
        with installed(agents={"caller": agent}, rules=[rule]) as member, up(member):
            Source(member).post("issues.opened")
            samples, deadline = Path(folder, "samples"), time.monotonic() + 120
            while not samples.exists():
                assert time.monotonic() < deadline, member.cli("runs", "R1").out
                time.sleep(0.2)
            proxied, direct = map(median, zip(*json.loads(samples.read_text()), strict=True))
    measure = "What the model's proxy adds to the first byte of a streamed call"
    yield capped(10, measure, (proxied - direct) * 1000, " ms")
