"""How soon the daemon reacts: to a drop when idle, and to a drop, deletion or request when busy."""

import os
import shutil
import statistics
import sys
import time

from PIL import Image

from benchmarks.common import Targets, camera_jpegs, copy_round, scratch_rig
from tests.rig import INSTALLED, RENDITIONS, all_sizes, wait_for


def is_12_megapixels(file):
    with Image.open(file) as image:
        return round(image.width * image.height / 1e6) == 12


def time_drop(rig, name, data):
    """From the last byte to the last rendition."""
    with (rig.drop / name).open("wb", buffering=0) as file:
        file.write(data)
        written = time.perf_counter()
    wait_for(lambda: all((rig.out / each / name).exists() for each in RENDITIONS), interval=0.002)
    return time.perf_counter() - written


def drops_when_idle(photos, *, warm):
    with scratch_rig() as rig:
        settings = {"workers__min": 1} if warm else {"workers__idle_seconds": 0.1}
        daemon = rig.start(program=INSTALLED, **settings)
        seconds = []
        for number, file in enumerate(photos * 3):
            daemon.wait_until_done(number)
            wait_for(lambda: daemon.metrics()["workers:idle"] if warm else not daemon.workers())
            seconds.append(time_drop(rig, f"{number}.jpg", file.read_bytes()))
    return statistics.median(seconds), max(seconds), len(seconds)


def during_a_backlog(photos, dropped):
    with scratch_rig() as rig:
        copy_round(photos, 400, rig.drop / "backlog")
        os.sync()
        daemon = rig.start(program=INSTALLED, queue__capacity=50, workers__max=2)
        daemon.wait_for_log("rendered", 2)
        names = [f"{number}.jpg" for number in range(5)]
        slowest = max(time_drop(rig, name, dropped.read_bytes()) for name in names)
        backlog = daemon.metrics()["backlog"]

        started = time.perf_counter()
        shutil.rmtree(rig.drop / "backlog")
        daemon.wait_for_metrics({"backlog": 0})
        emptied = time.perf_counter() - started
        daemon.wait_until_done(len(names))
        swept = time.perf_counter() - started
        return backlog, slowest, emptied, swept, len(set(rig.renditions()) - all_sizes(*names))


def requests_in_a_backlog(photos):
    """Each photo is asked for once, the one that would have come last first."""
    with scratch_rig() as rig:
        copy_round(photos, 400, rig.drop / "backlog")
        os.sync()
        daemon = rig.start(program=INSTALLED, queue__capacity=50, workers__max=2)
        daemon.wait_for_log("rendered", 2)
        seconds = []
        for number, file in enumerate(photos):
            path = f"backlog/{number}-{file.name}"
            assert daemon.api(f"photos/{path}")["state"] == "pending"
            started = time.perf_counter()
            assert daemon.ask(f"/renditions/high/{path}").status == 200
            seconds.append(time.perf_counter() - started)
        return seconds


def main():
    photos = camera_jpegs(__doc__)
    twelves = list(filter(is_12_megapixels, photos))
    targets = Targets()
    warm, worst, count = drops_when_idle(twelves, warm=True)
    figure = f"12 MP, warm worker: median {warm:.3f} s, slowest {worst:.3f} s, of {count}"
    targets.check(figure, "a median of at most 0.3 s", warm <= 0.3)
    cold, worst, count = drops_when_idle(twelves, warm=False)
    print(f"12 MP, no worker yet: median {cold:.3f} s, slowest {worst:.3f} s, of {count}")

    backlog, slowest, emptied, swept, left = during_a_backlog(photos, twelves[0])
    figure = (
        f"a drop with capacity 50 and {backlog:.0f} still waiting: slowest of 5 {slowest:.3f} s"
    )
    targets.check(figure, "within 1 s", slowest <= 1)
    targets.check(f"backlog deleted: 0 after {emptied:.3f} s", "within 2 s", emptied <= 2)
    targets.check(f"swept after {swept:.3f} s, {left} renditions left over", "none", not left)

    asked = requests_in_a_backlog(photos)
    figure = f"a waiting photo's URL: median {statistics.median(asked):.3f} s"
    figure += f", slowest of {len(asked)} {max(asked):.3f} s"
    targets.check(figure, "within 1 s", max(asked) <= 1)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
