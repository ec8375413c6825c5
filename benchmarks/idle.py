"""The daemon at rest after its workers have retired: wake-ups, memory and disk access."""

import sys
import time
from pathlib import Path

import psutil

from benchmarks.common import Targets, camera_jpegs, copy_round, scratch_rig, summed_pss
from tests.rig import INSTALLED, wait_for

SECONDS = 60


def context_switches(pid):
    lines = (
        line
        for thread in Path(f"/proc/{pid}/task").iterdir()
        for line in (thread / "status").read_text().splitlines()
    )
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


def disk_traffic(pid):
    counters = psutil.Process(pid).io_counters()
    return counters.read_bytes + counters.write_bytes


def main():
    photos = camera_jpegs(__doc__)
    targets = Targets()
    with scratch_rig() as rig:
        daemon = rig.start(program=INSTALLED, workers__idle_seconds=1)
        pid = daemon.process.pid
        copy_round(photos, 100, rig.drop)
        daemon.wait_until_done(100)
        wait_for(lambda: not daemon.workers())

        before = context_switches(pid)
        time.sleep(SECONDS)
        rate = (context_switches(pid) - before) / SECONDS
        targets.check(f"{rate:.2f} wake-ups a second over all threads", "under 1", rate < 1)

        before = disk_traffic(pid)
        for _ in range(30):
            daemon.metrics()
            time.sleep(1)
        traffic = disk_traffic(pid) - before
        targets.check(f"{traffic} bytes to or from disk in 30 scrapes", "none", not traffic)

        # PSS shares the interpreter's pages out with this process; the resident size does not.
        pss, resident = summed_pss(pid) / 1e6, psutil.Process(pid).memory_info().rss / 1e6
        targets.check(f"{pss:.1f} MB PSS, {resident:.1f} MB resident", "under 60 MB PSS", pss < 60)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
