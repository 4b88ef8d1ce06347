import pytest

from tests.scripted import ScriptedAgent
from tests.triage.setting import SETTINGS


@pytest.fixture
def triager(autoloop, tmp_path):
    agent = ScriptedAgent(tmp_path / "triager")
    autoloop.rules(agents={"triager": agent.settings})
    return agent


@pytest.fixture
def shop(github, autoloop):
    return github.create_repo("acme/shop", {".github/autoloop.yml": SETTINGS})
