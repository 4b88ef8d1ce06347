import pytest

from tests.kernel.world import World


@pytest.fixture
def world():
    return World()
