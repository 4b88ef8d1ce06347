import pytest

from tests.channels.chat import Chat
from tests.channels.team import Team


@pytest.fixture
def chat():
    chat = Chat()
    yield chat
    chat.close()


@pytest.fixture
def team(hub, chat, tmp_path):
    return Team(hub, chat, tmp_path)
