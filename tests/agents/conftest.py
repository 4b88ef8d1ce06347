import pytest

from bot.agents.scripted_model import ScriptedModel
from tests.agents.desk import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model
