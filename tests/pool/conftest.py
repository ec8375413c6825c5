import asyncio

import pytest

from photodrop import WorkerPool
from tests.pool import jobs
from tests.pool.helpers import SteppedClock


@pytest.fixture
def clock():
    return SteppedClock()


@pytest.fixture
def exits():
    return []


@pytest.fixture
def gate(tmp_path):
    return jobs.Gate(tmp_path / "gate")


@pytest.fixture
async def make_pool(clock, exits):
    """Pools of real workers that run `(function, *arguments)`. Time passes only when stepped."""
    pools, faults = [], []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: faults.append(context))

    def make(function=jobs.call, **options):
        defaults = {"max_workers": 1, "clock": clock, "on_worker_exit": exits.append}
        pools.append(WorkerPool(function, **defaults | options))
        return pools[-1]

    yield make
    for pool in pools:
        await pool.close()
    assert [fault for fault in faults if "never retrieved" not in fault["message"]] == []
