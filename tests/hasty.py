"""The photodrop command with a fast heartbeat, so that tests need not wait ten seconds for one."""

import functools
import itertools
import os
import signal


def die_before_step(last):
    """Have the process killed just before that change to the output."""
    steps = itertools.count(1)

    def mortal(call):
        def step(*arguments, **keywords):
            if next(steps) == last:
                os.kill(os.getpid(), signal.SIGKILL)
            return call(*arguments, **keywords)

        return step

    for name in ("rename", "rmdir", "fsync"):
        setattr(os, name, mortal(getattr(os, name)))


def hasten():
    from photodrop.cli import wiring

    wiring.Config = functools.partial(wiring.Config, heartbeat_seconds=0.25)


if __name__ == "__main__":
    from photodrop.__main__ import main

    hasten()
    main()
