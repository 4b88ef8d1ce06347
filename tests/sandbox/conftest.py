from tests.agents.conftest import desk, pytest_asyncio_loop_factories

__all__ = ["desk", "pytest_asyncio_loop_factories"]
