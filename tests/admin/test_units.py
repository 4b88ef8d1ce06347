import plistlib
import subprocess

import pytest

from tests.admin.init.processes import read_until
from tests.installation import Installation
from tests.needs import need_program


@pytest.fixture
def laptop(tmp_path):
    laptop = Installation(tmp_path / 'my 100% "$home"')
    laptop.env |= {
        "HOME": str(tmp_path),
        "XDG_CONFIG_HOME": "",
        "AUTOLOOP_WEBHOOK_SECRET": "hunter2",
    }
    return laptop


def test_systemd_accepts_the_unit_which_holds_no_secret(laptop, tmp_path):
    analyze = need_program("systemd-analyze")

    printed = laptop.cli("service", "systemd", "--install")

    unit = tmp_path / ".config/systemd/user/autoloop.service"
    checked = subprocess.run([analyze, "verify", unit], capture_output=True, text=True)
    assert (checked.returncode, "autoloop.service" in checked.stderr) == (0, False), checked.stderr
    assert r'my 100%% \"$home\""' in unit.read_text()
    assert "Delegate=yes" in unit.read_text()
    assert "hunter2" not in unit.read_text()
    assert {"OOMPolicy=continue", "LimitNOFILE=65536"} <= set(unit.read_text().splitlines())
    assert "AUTOLOOP_WEBHOOK_SECRET" in printed.err
    assert "systemctl --user enable --now autoloop" in printed.out


def test_the_command_in_the_launchd_agent_starts_the_service(laptop):
    agent = plistlib.loads(laptop.cli("service", "launchd").out.encode())

    command, env = [*agent["ProgramArguments"], "--port", "0"], agent["EnvironmentVariables"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=env, cwd="/", **pipes) as service:
        read_until(service, "Listening")
        service.terminate()
        assert service.wait() == 0
    assert (laptop.home / "autoloop.db").exists()
