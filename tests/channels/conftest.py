import pytest

from tests.channels.chat import Chat


@pytest.fixture
def chat():
    chat = Chat()
    yield chat
    chat.close()
