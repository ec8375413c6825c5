"""What idle sources cost, and how fast a source is copied from. It needs the command b3sum."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial

from benchmarks.common import Targets, camera_jpegs, scratch_rig, summed_pss
from benchmarks.idle import context_switches
from tests.inbox.shelf import box, shot, video
from tests.rig import INSTALLED, wait_for
from tests.sources.family import Family, put

IDLE_SECONDS, ROUNDS = 60, 5
# Rendering the photos would otherwise be what is measured. The videos are padded tiny clips, so
# they keep the default settings.
UNRENDERED = {"rules": '[{"pattern": "*.jpg", "render": false, "file": true}]'}


def start_idle(rig, count):
    family = Family(rig)
    for number in range(count):
        put(family.source(f"phone{number}", "copy"), {"a.jpg": shot(number)})
    daemon = rig.start(program=INSTALLED, workers__idle_seconds=1)
    daemon.wait_for_metrics({"photos:imported": count, "backlog": 0})
    wait_for(lambda: not daemon.workers())
    return daemon.process.pid


def measure_idle(targets):
    with scratch_rig() as one, scratch_rig() as ten:
        pids = start_idle(one, 1), start_idle(ten, 10)
        time.sleep(5)
        before = [context_switches(pid) for pid in pids]
        time.sleep(IDLE_SECONDS)
        few, many = (
            (context_switches(pid) - count) / IDLE_SECONDS
            for pid, count in zip(pids, before, strict=True)
        )
        small, large = (summed_pss(pid) / 1e6 for pid in pids)
    figure = f"PSS: {small:.1f} MB with one source, {large:.1f} MB with ten"
    targets.check(figure, "under 10 MB more", large < small + 10)
    figure = f"wake-ups a second: {few:.2f} with one source, {many:.2f} with ten"
    targets.check(figure, "no more, to within 0.1", many <= few + 0.1)


def time_round(make_files):
    """The seconds that photodrop takes, and those that the plain commands take."""
    with scratch_rig() as rig:
        source, staged = Family(rig).source("card", "copy"), rig.home / "staged"
        put(staged, files := make_files())
        settings = UNRENDERED | {"workers__min": 2, "workers__max": 2, "log__level": "info"}
        daemon = rig.start(program=INSTALLED, **settings)
        daemon.wait_for_metrics({"workers:idle": 2})
        os.sync()
        started = time.perf_counter()
        script = "cp -r staged plain && sync && b3sum staged/* plain/*"
        subprocess.run(["sh", "-c", script], cwd=rig.home, check=True, stdout=subprocess.DEVNULL)
        plain = time.perf_counter() - started
        shutil.rmtree(rig.home / "plain")
        os.sync()
        started = time.perf_counter()
        staged.rename(source / "DCIM")
        wait_for(lambda: daemon.log_text().count('"event": "filed"') == len(files), interval=0.03)
        return time.perf_counter() - started, plain


def padded_videos(count, megabytes):
    size = megabytes * 1_000_000
    return {f"{n}.mov": video() + box(b"free", os.urandom(size + n)) for n in range(count)}


def main():
    photos, targets = [file.read_bytes() for file in camera_jpegs(__doc__)], Targets()
    kinds = {
        "10 videos of 100 MB": partial(padded_videos, 10, 100),
        "40 videos of 25 MB": partial(padded_videos, 40, 25),
        "200 videos of 4 MB": partial(padded_videos, 200, 4),
        "200 camera JPEGs, each decoded to check it": lambda: {
            f"{n}.jpg": photos[n % len(photos)] + b"%d" % n for n in range(200)
        },
    }
    for name, make_files in kinds.items():
        rounds = [time_round(make_files) for _ in range(ROUNDS)]
        ours, theirs = (statistics.median(each) for each in zip(*rounds, strict=True))
        ratio = statistics.median(plain / own for own, plain in rounds)
        figure = f"{name}: {ours:.2f} s against {theirs:.2f} s, {ratio:.2f} times as fast"
        targets.check(f"{figure} as cp, sync and b3sum", "at least 0.8", ratio >= 0.8)
    measure_idle(targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
