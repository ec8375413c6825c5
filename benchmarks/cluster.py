"""What a photo costs the NAS when a helper renders it. It needs the right to make a namespace."""

import os
import sys
from contextlib import closing

import psutil

from benchmarks.common import Targets, camera_jpegs, copy_round, scratch_rig
from tests.cluster.dask import Dask
from tests.network import only_loopback
from tests.rig import INSTALLED, wait_for

PHOTOS = 72


def cpu_of(daemon):
    processes = [psutil.Process(daemon.process.pid), *daemon.workers()]
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def feed(rig, daemon, photos, folder, done):
    """The NAS's CPU time, and the bytes of originals and of renditions, for a photo."""
    copy_round(photos, PHOTOS, rig.home / folder)
    os.sync()
    cpu, before = cpu_of(daemon), len(daemon.logged("rendered"))
    (rig.home / folder).rename(rig.drop / folder)
    wait_for(lambda: len(daemon.logged("rendered")) >= before + done, interval=0.5)
    cpu, lines = cpu_of(daemon) - cpu, daemon.logged("rendered")[before:]
    sizes = (sum(line[key] for line in lines) / len(lines) for key in ("bytes_in", "bytes_out"))
    return cpu / len(lines), *sizes


def main():
    photos, targets = camera_jpegs(__doc__), Targets()
    with only_loopback() as is_isolated, scratch_rig() as rig:
        if not is_isolated:
            sys.exit("it needs the right to make a network namespace")
        rig.settings = {"workers__min": 1, "workers__max": 1, "workers__timeout_seconds": 999}
        with closing(Dask(rig.home)) as dask:
            dask.scheduler()
            daemon = rig.start(program=INSTALLED, cluster__address=dask.address)
            daemon.wait_for_metrics({"workers:idle": 1})
            local, *_ = feed(rig, daemon, photos, "local", PHOTOS)
            daemon.freeze_workers(1)  # it takes one photo, and the helper all the others
            dask.helper()
            daemon.wait_for_metrics({"remote_slots:idle": 1})
            remote, sent, received = feed(rig, daemon, photos, "remote", PHOTOS - 1)
    print(f"a photo: {sent / 1e6:.2f} MB to the cluster, {received / 1e6:.2f} MB back")
    figure = f"the NAS's CPU: {remote * 1e3:.1f} ms remote, {local * 1e3:.1f} ms local"
    targets.check(f"{figure}: {remote / local:.1%}", "at most 25%", remote <= local / 4)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
