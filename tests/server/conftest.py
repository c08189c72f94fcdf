import asyncio

import pytest


@pytest.fixture(scope="module")
def run():
    """Runs a coroutine on a loop that lasts as long as the module's editors do."""
    with asyncio.Runner() as runner:
        yield lambda coroutine: runner.run(asyncio.wait_for(coroutine, 300))
