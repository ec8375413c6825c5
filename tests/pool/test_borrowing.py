import asyncio

import pytest

from tests.pool.helpers import reached, turns, until
from tests.pool.jobs import echo


class Lender:
    """Has one slot, whose job ends when the test says so."""

    def __init__(self):
        self.is_free, self.running, self.answer = True, None, None

    def borrow(self, ids):
        if self.is_free and (chosen := next((each for each in ids if each != "stays"), None)):
            self.is_free = False
            return chosen, self
        return None

    async def run(self, payload):
        self.running, self.answer = payload, asyncio.get_running_loop().create_future()
        return await self.answer

    def release(self):
        self.is_free, self.running = True, None


async def test_a_borrowed_slot_takes_the_most_urgent_job_only_when_it_is_free(make_pool, gate):
    lender, transformed = Lender(), []
    lender.is_free = False
    pool = make_pool(borrow=lender.borrow, transform=lambda h: transformed.append(h) or h)
    pool.submit((gate,))
    await reached(gate)
    pool.submit("stays", id="stays")
    later, sooner = pool.submit("later", priority=2), pool.submit("sooner", priority=1)
    await turns()
    lender.is_free = True
    pool.try_borrowing()
    await until(lambda: lender.running == "sooner")
    assert transformed[1:] == ["sooner"]
    lender.answer.set_result("its result")
    assert await sooner == "its result"

    await until(lambda: lender.running == "later")
    lender.answer.set_exception(KeyError("its fault"))
    with pytest.raises(KeyError, match="its fault"):
        await later
    assert lender.is_free


@pytest.mark.parametrize("ending", ["cancel", "close"])
async def test_a_job_that_is_withdrawn_gives_its_slot_back(make_pool, ending):
    lender = Lender()
    pool = make_pool(borrow=lender.borrow)
    job = pool.submit("a")
    await until(lambda: lender.running)
    await pool.close() if ending == "close" else job.cancel()
    await until(lambda: lender.is_free)
    assert lender.answer.cancelled()


async def test_an_idle_worker_goes_before_a_borrowed_slot(make_pool):
    lender = Lender()
    lender.is_free = False
    pool = make_pool(borrow=lender.borrow)
    assert await pool.submit((echo, 1)) == 1
    lender.is_free = True
    assert await pool.submit((echo, 2)) == 2
