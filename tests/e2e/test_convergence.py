"""Whatever happens, the output ends as a fresh run's would. benchmarks/soak.py is the long form."""

import random
from contextlib import suppress

import psutil
import pytest

from tests.mischief import Mischief
from tests.rig import wait_for


def jobs_started(daemon):
    metrics = daemon.metrics()
    return sum(n for name, n in metrics.items() if name.startswith("queue_wait_seconds_count"))


def let_some_work_start(daemon):
    before = jobs_started(daemon)
    wait_for(lambda: jobs_started(daemon) > before or not daemon.metrics()["backlog"])


@pytest.mark.parametrize("seed", range(2))
def test_changes_kills_and_restarts_end_as_a_fresh_run(rig, seed):
    rig.settings = {"watch__settle_seconds": 0, "queue__capacity": 3, "watch__scan_seconds": 0}
    chance, mischief = random.Random(seed), Mischief(rig, seed)
    daemon = rig.start()
    for _ in range(2):
        kills = 0
        for _ in range(120):
            mischief.act()
            luck = chance.random()
            if luck < 0.03:
                chance.choice([daemon.kill, daemon.stop])()
                for _ in range(chance.randrange(6)):
                    mischief.act()
                daemon = rig.start()
            elif luck < 0.06 and kills < 2:  # a third could rightly fail a photo
                kills += 1
                for worker in daemon.workers()[:1]:
                    with suppress(psutil.NoSuchProcess):
                        worker.kill()
            elif luck < 0.6:
                let_some_work_start(daemon)
        mischief.check_settles(daemon)
    daemon.stop()


@pytest.mark.parametrize("seed", range(2))
def test_events_alone_keep_up_with_changes_faster_than_they_are_read(rig, seed):
    rig.settings = {"watch__settle_seconds": 0, "watch__scan_seconds": 0}
    mischief = Mischief(rig, seed)
    daemon = rig.start()
    for _ in range(3):
        for _ in range(300):
            mischief.act()
        mischief.check_settles(daemon)
    daemon.stop()
