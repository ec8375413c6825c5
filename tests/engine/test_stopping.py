"""A stop cancels every task once, so none may lose its cancellation."""

import asyncio
import os
from contextlib import closing

from photodrop.engine.concurrency import ThreadPool
from photodrop.engine.files import FileOpener
from photodrop.model.results import JobResult, Outcome
from photodrop.model.roots import Roots


def test_the_look_after_a_job_is_cancelled_even_as_its_answer_comes(tmp_path, monkeypatch):
    async def cancel_with_the_answer():
        answer = asyncio.get_running_loop().create_future()
        monkeypatch.setattr(ThreadPool, "run", lambda *_: answer)
        with closing(FileOpener(Roots(tmp_path, None), 60)) as files:
            look = asyncio.create_task(files.look_again("a.jpg", JobResult(Outcome.WHOLE)))
            await asyncio.sleep(0)  # until it waits
            answer.set_result(os.stat(tmp_path))
            look.cancel()
            await asyncio.wait([look])
        return look

    assert asyncio.run(cancel_with_the_answer()).cancelled()
