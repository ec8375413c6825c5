"""Eight 200 MP photos on eight workers, with and without a budget, and a file past the limit."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.common import Targets, copy_round, scratch_rig, summed_pss
from tests.rig import INSTALLED, RENDITIONS


def measure(photo, count, **settings):
    """The peak of the summed PSS in MB, the seconds, what was printed, and the renditions made."""
    with scratch_rig() as rig:
        copy_round([photo], count, rig.drop)
        command = [*INSTALLED, "once", rig.drop, rig.out, "--workers", "8"]
        # Through FFmpeg, a HEIC is too small to strain the budget.
        settings |= {"workers__timeout_seconds": 600, "fast_paths__ffmpeg": False}
        environment = rig.environment(settings)
        peak, started = 0, time.perf_counter()
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as process:
            while process.poll() is None:
                peak = max(peak, summed_pss(process.pid))
                time.sleep(0.01)
            seconds = time.perf_counter() - started
            return peak / 1e6, seconds, process.stdout.read(), len(rig.renditions())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("too_large", type=Path, help="a picture of more than 500 MP")
    parser.add_argument("large", type=Path, nargs="+", help="photos of 200 MP")
    arguments, targets = parser.parse_args(), Targets()
    for photo in arguments.large:
        for budget in ("2GB", "1TB"):
            peak, seconds, _, made = measure(photo, 8, workers__memory_budget=budget)
            assert made == 8 * len(RENDITIONS)
            figure = f"8 of {photo.name}, budget {budget}: {peak:.0f} MB PSS, {seconds:.1f} s"
            if budget == "2GB":
                targets.check(figure, "under 2,000 MB", peak < 2000)
            else:
                targets.check(figure, "over 2,000 MB, or the photo proves nothing", peak > 2000)
    os.sync()
    peak, seconds, printed, _ = measure(arguments.too_large, 1)
    assert "limits.max_megapixels" in printed
    figure = (
        f"{arguments.too_large.name} refused, whole process: {seconds:.2f} s, {peak:.0f} MB PSS"
    )
    targets.check(figure, "within 1 s and 100 MB", seconds <= 1 and peak <= 100)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
