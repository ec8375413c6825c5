"""The photodrop command with a fast heartbeat, so that tests need not wait ten seconds for one.

With DIE_AT_STEP=n, it is killed just before its nth change to the output.
"""

import functools
import itertools
import os
import signal


def die_before_step(last):
    steps = itertools.count(1)

    def mortal(call):
        def step(*arguments, **keywords):
            if next(steps) == last:
                os.kill(os.getpid(), signal.SIGKILL)
            return call(*arguments, **keywords)

        return step

    for name in ("rename", "rmdir", "fsync"):
        setattr(os, name, mortal(getattr(os, name)))


if __name__ == "__main__":
    from photodrop.__main__ import main
    from photodrop.cli import wiring

    wiring.Config = functools.partial(wiring.Config, heartbeat_seconds=0.25)
    if step := os.environ.get("DIE_AT_STEP"):
        die_before_step(int(step))
    main()
