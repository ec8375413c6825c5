"""Workers as processes: what they import, the signals they get, and users' own scripts."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.pool import jobs
from tests.pool.helpers import block_until, is_dead, pids, reached, until

SCRIPT = """
import asyncio, dataclasses, os, sys, time
from photodrop import WorkerPool

@dataclasses.dataclass
class Box:
    size: int

class TooSmall(Exception):
    pass

def double(box):
    if not box.size:
        raise TooSmall
    return Box(2 * box.size)

def hang(_):
    print(os.getpid(), flush=True)
    time.sleep(600)

async def classes():
    async with WorkerPool(double, max_workers=1) as pool:
        assert await pool.submit(Box(2)) == Box(4)
        try:
            await pool.submit(Box(0))
        except TooSmall:
            print("ok")

async def hanging():
    async with WorkerPool(hang, max_workers=2) as pool:
        await asyncio.gather(pool.submit(0), pool.submit(0))

async def unclosed():
    print(await WorkerPool(eval).submit("__import__('os').getpid(), __debug__"))

def main():
    try:
        asyncio.run(globals()[sys.argv[1]]())
    except KeyboardInterrupt:
        pass

if __name__ == "__main__":
    main()
"""


@pytest.fixture
def python(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    started = []

    def start(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, *arguments]
        started.append(subprocess.Popen(command, cwd=tmp_path, process_group=0, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.mark.parametrize("way", [["script.py"], ["-m", "script"]])
def test_a_scripts_own_functions_classes_and_errors_work(python, way):
    assert python("-X", "dev", *way, "classes").communicate() == ("ok\n", "")


def test_a_script_without_a_main_guard_is_told_so(python, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT.replace('__name__ == "__main__"', "True"))
    _, errors = python("script.py", "classes").communicate()
    assert re.search("WorkerBootError: .*__name__ == ", errors)


def test_a_function_defined_interactively_gets_a_clear_error(python):
    _, errors = python("-c", SCRIPT, "classes").communicate()
    assert re.search("WorkerBootError: .*defined interactively", errors)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_busy_workers_end_silently_with_their_parent(python, number):
    parent = python("-E", "script.py", "hanging")
    workers = [int(parent.stdout.readline()) for _ in range(2)]
    (os.kill if number == signal.SIGKILL else os.killpg)(parent.pid, number)
    block_until(lambda: all(map(is_dead, workers)))
    assert parent.communicate() == ("", "")


def test_a_pool_left_open_neither_delays_exit_nor_leaves_a_worker(python):
    output, errors = python("-O", "script.py", "unclosed").communicate()
    worker, debug = output.strip("()\n").split(", ")
    assert (debug, errors) == ("False", "")  # the interpreter's flags reached it too
    block_until(lambda: is_dead(int(worker)))


async def test_workers_disregard_interrupts_from_their_first_instant(make_pool, gate, exits):
    pool = make_pool()
    job = pool.submit((gate, "finished"))
    (worker,) = await until(lambda: pids(pool))
    for _ in range(2):
        os.kill(worker, signal.SIGINT)
        os.kill(worker, signal.SIGTERM)
        await reached(gate)
    gate.open()
    assert (await job, exits) == ("finished", [])


async def test_a_program_that_a_job_runs_can_still_be_terminated(make_pool):
    order = (subprocess.call, ["sh", "-c", "kill -TERM $$"])
    assert await make_pool().submit(order) == -signal.SIGTERM


async def test_a_worker_imports_nothing_that_only_the_pool_needs(make_pool):
    modules = await make_pool().submit((jobs.loaded_modules,))
    heavy = {"asyncio", "logging", "multiprocessing", "pqdict", "psutil", "pytest", "subprocess"}
    assert modules & heavy == set()


def test_the_example_in_the_manual_runs(python, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/pool.md").read_text()
    (tmp_path / "example.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    output, errors = python("example.py", "script.py", "missing.txt").communicate()
    assert errors == ""
    assert re.fullmatch(r"script.py \d+\nmissing.txt failed: .*No such file.*\n", output)
