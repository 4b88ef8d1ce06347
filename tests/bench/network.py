"""What a large download through a sandbox's proxy does to the real service's memory."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.load import Source
from tests.bench.measuring import at_most, installed, megabytes, up
from tests.sandbox.network.servers import serving

SIZE = 200_000_000
WAYS = {"plain HTTP": "", "a tunnel": "--proxytunnel"}
# The client is slower than the server, so the proxy has to hold the server back.
_CURL = "curl -sf --noproxy '' --limit-rate 50M -o /dev/null -w '%{size_download}'"


def download():
    for way, option in WAYS.items():
        before, peak = _memory_around_a_download(option)
        measure = f"The service's peak memory while an agent downloads 200 MB by {way}; before"
        yield at_most(1.05, measure, peak, before, lambda size: f"{size:.0f} MB")


def _memory_around_a_download(option):
    with serving() as site, TemporaryDirectory() as folder:
        site.files["/large"] = bytes(SIZE)
        script = f"""test "$http_proxy" && {_CURL} {option} {site.url}/ && touch ready
            until [ -e go ]; do sleep 0.1; done
            {_CURL} {option} {site.url}/large >size; touch done; sleep 60"""
        agent = {"use": "command", "command": ["sh", "-c", script], "network": [site.address]}
        when = {"source": "bench", "types": ["issues.opened"]}
        rule = {"name": "all", "when": when, "to": "downloader", "cwd": folder}
        with installed(agents={"downloader": agent}, rules=[rule]) as member:
            member.env["AUTOLOOP_SANDBOX"] = "bubblewrap"
            with up(member):
                Source(member).post("issues.opened")
                _wait_for(Path(folder, "ready"), member)
                pid = member.process.pid
                Path(f"/proc/{pid}/clear_refs").write_text("5")  # This resets the peak.
                before = megabytes(pid, "VmRSS")
                Path(folder, "go").touch()
                _wait_for(Path(folder, "done"), member)
                assert Path(folder, "size").read_text() == str(SIZE)
                return before, megabytes(pid, "VmHWM")


def _wait_for(file, member):
    deadline = time.monotonic() + 120
    while not file.exists():
        assert time.monotonic() < deadline, member.cli("runs", "R1").out
        time.sleep(0.2)
