"""A run during which the service keeps being killed."""

import os
import signal

from tests.fleet import Member


def test_a_run_that_keeps_killing_the_service_is_counted_and_told(tmp_path):
    member = Member(tmp_path / "home", None)
    starts = tmp_path / "starts"
    agent = {"use": "command", "command": ["sh", "-c", f"echo >> {starts}; sleep 30"]}
    rule = {"name": "all", "when": {"source": "app", "types": ["alarm"]}, "to": "agent"}
    member.rules(agents={"agent": agent}, rules=[rule], budgets={"runsPerDay": 1})
    key = member.cli("key", "create", "app", "--source", "app").out.strip()
    starts.touch()

    def cards():
        return member.cli("cards").out

    for life in range(1, 5):
        member.launch("up", "--port", 0)
        try:
            member.ready()
            if life == 1:
                event = {"id": "1", "type": "alarm"}
                headers = {"Authorization": f"Bearer {key}"}
                member.http("POST", "/v1/events", json=event, headers=headers).raise_for_status()
            if life < 4:
                member.until(lambda n=life: len(starts.read_text()) == n, "the agent to start")
            else:
                member.until(lambda: "keeps being killed during R1" in cards(), "the alarm")
                member.until(lambda: "runsPerDay" in member.cli("why", "R1").out, "the budget")
        finally:
            os.kill(member.process.pid, signal.SIGKILL)
            member.process.wait()

    assert len(starts.read_text()) == 3
