import asyncio
import os
import signal
import time
from contextlib import suppress

import psutil


async def until(condition):
    deadline = time.monotonic() + 30
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.002)
    return outcome


async def turns():
    """Let the pool act on everything that it already knows."""
    for _ in range(10):
        await asyncio.sleep(0)


async def reached(gate, count=1):
    """The pid of the latest worker at the gate, once `count` have come to it."""
    await until(lambda: len(gate.visitors()) >= count)
    return gate.visitors()[-1]


def states(pool):
    return sorted(worker.state for worker in pool.load().workers)


def pids(pool):
    return [worker.pid for worker in pool.load().workers]


def kill(pid):
    os.kill(pid, signal.SIGKILL)


def is_dead(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def block_until(condition):
    """Wait without letting the loop run, so that the pool cannot notice."""
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.002)


class SteppedClock:
    def __init__(self):
        self.now = 0
        self.timers = []

    def call_later(self, delay, callback):
        self.timers.append(timer := _Timer(self, self.now + delay, callback))
        return timer

    def delays(self):
        return sorted(timer.due - self.now for timer in self.timers)

    def step(self, seconds):
        self.now += seconds
        while due := [timer for timer in self.timers if timer.due <= self.now]:
            timer = min(due, key=lambda timer: timer.due)
            timer.cancel()
            timer.callback()


class _Timer:
    def __init__(self, clock, due, callback):
        self.clock, self.due, self.callback = clock, due, callback

    def cancel(self):
        with suppress(ValueError):
            self.clock.timers.remove(self)
