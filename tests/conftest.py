import pytest
from hypothesis import settings

from bot.demo.github import GitHub
from bot.store.replay import verify
from tests.contract.exchanges import check_exchanges
from tests.installation import Installation

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
def github():
    with GitHub() as github:
        yield github
    check_exchanges(github.requests)


@pytest.fixture
def autoloop(github, tmp_path):
    """The service, installed on the simulator."""
    yield from _running(Installation(tmp_path / "home", github))


@pytest.fixture
def hub(tmp_path):
    """The service with no GitHub App."""
    yield from _running(Installation(tmp_path / "home"))


def _running(installation):
    try:
        yield installation.start()
    finally:
        installation.stop()
    store = installation.open_store()
    assert verify(store).differences == ()
    store.database.close()
