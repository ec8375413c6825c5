"""What the tests run inside workers. It imports little, so that they start quickly."""

import os
import signal
import sys
import threading
import time

from photodrop.pool import report_progress


def call(order):
    function, *arguments = order
    return function(*arguments)


def echo(value):
    return value


class Gate:
    """Holds a worker, at a point that the test can see, until the test opens it."""

    def __init__(self, path):
        self.path = str(path)

    def __call__(self, result=None):
        with open(f"{self.path}.reached", "a") as file:
            file.write(f"{os.getpid()}\n")
        while not os.path.exists(self.path):
            time.sleep(0.002)
        return result

    def visitors(self):
        try:
            with open(f"{self.path}.reached") as file:
                return [int(line) for line in file]
        except FileNotFoundError:
            return []

    def open(self):
        open(self.path, "w").close()


def in_turn(*orders):
    return [call(order) for order in orders][-1]


def kill_self(number=signal.SIGKILL):
    os.kill(os.getpid(), number)


def throw(kind, *arguments):
    raise kind(*arguments)


def fail_while_exists(path):
    if os.path.exists(path):
        raise OSError("the codec is missing")


def claim(path):
    """Succeeds in one worker only."""
    open(path, "x").close()


def filled(size):
    return b"x" * size


def count_to(total):
    for done in range(1, total + 1):
        report_progress(done, total)


def count_on_threads(threads, total):
    counters = [threading.Thread(target=count_to, args=[total]) for _ in range(threads)]
    for counter in counters:
        counter.start()
    for counter in counters:
        counter.join()


_hoard = []


def hoard(size):
    _hoard.append(filled(size))
    return len(_hoard)


def loaded_modules():
    return set(sys.modules)


def leave_a_fork_behind(gate):
    """Dies, while its child keeps the socket open."""
    if os.fork() == 0:
        gate()
        os._exit(0)
    os._exit(7)


def fork_and_return_twice():
    if child := os.fork():
        os.waitpid(child, 0)
    return "parent" if child else "child"


def close_files_and_hang():
    os.closerange(3, 100)
    time.sleep(600)


def close_eventfds():
    for name in os.listdir("/proc/self/fd"):
        path = f"/proc/self/fd/{name}"
        if os.path.islink(path) and "eventfd" in os.readlink(path):
            os.close(int(name))


def leave_a_thread_behind():
    threading.Thread(target=time.sleep, args=[600]).start()


def unpicklable():
    return threading.Lock()


def raise_unpicklable():
    raise ValueError("with a lock", threading.Lock())


class Unloadable:
    """Pickles, but raises when it is unpickled."""

    def __reduce__(self):
        return throw, (LookupError, "will not load")


class Fussy(Exception):
    def __init__(self, width, height):
        super().__init__(f"{width} by {height}")
        self.width = width


class Prefixed(Exception):
    def __init__(self, name):
        super().__init__(f"bad picture: {name}")
