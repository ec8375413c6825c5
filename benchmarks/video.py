"""Posters and playable copies beside the `ffmpeg` command, and what a long copy costs the rest.

The clips are drawn by `ffmpeg`, with grain so that they compress as a camera's do.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.common import Targets, photos_in, scratch_rig, summed_pss
from photodrop.render.video.plan import CopySpec
from photodrop.render.video.tracks import LOOKAHEAD, PRESET
from tests.rig import wait_for

ALWAYS = {"renditions__video__when": "always"}
POSTER_FILES = 40
PICTURE = "testsrc2=size=1920x1080:rate=30,noise=alls=6:allf=t"
HEVC = ["-c:v", "libx265", "-preset", "ultrafast", "-b:v", "8M", "-x265-params", "log-level=none"]
HLG = ["-color_trc", "arib-std-b67", "-color_primaries", "bt2020", "-colorspace", "bt2020nc"]
SDR = ["-color_trc", "bt709", "-color_primaries", "bt709", "-colorspace", "bt709"]


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)


def draw(file, seconds, *options):
    sources = ["-f", "lavfi", "-i", PICTURE, "-f", "lavfi", "-i", "sine=sample_rate=48000"]
    ffmpeg(*sources, "-t", seconds, "-ac", 2, *options, file)
    return file


def timed(action, *arguments, **keywords):
    started = time.monotonic()
    action(*arguments, **keywords)
    return time.monotonic() - started


def run_on(clip, count, **settings):
    """The seconds that `once` takes for that many files."""
    with scratch_rig() as rig:
        for number in range(count):
            shutil.copyfile(clip, rig.drop / f"{number}{clip.suffix}")
        return timed(rig.once, **settings)


def ffmpeg_posters(clip, folder):
    """One call a file, which makes all three sizes."""
    sizes = "split=3[a][b][c];[b]scale=960:-1:flags=lanczos[d];[c]scale=320:-1:flags=lanczos[e]"
    outputs = [
        each
        for name in "ade"
        for each in ("-map", f"[{name}]", "-frames:v", 1, "-q:v", 3, folder / f"{name}.jpg")
    ]
    for _ in range(POSTER_FILES):
        ffmpeg("-i", clip, "-filter_complex", sizes, *outputs)


def ffmpeg_copy(clip, folder):
    crf = CopySpec("video", (1920, 1920)).rate_factor
    picture = ["-c:v", "libx264", "-preset", PRESET, "-crf", crf, "-g", 90, "-pix_fmt", "yuv420p"]
    picture += ["-x264-params", LOOKAHEAD]
    ffmpeg("-i", clip, *picture, "-c:a", "copy", "-movflags", "faststart", folder / "copy.mp4")


def median_ratio(rounds, slower, quicker):
    pairs = [(slower(), quicker()) for _ in range(rounds)]
    seconds = " against ".join(
        f"{statistics.median(each):.2f} s" for each in zip(*pairs, strict=True)
    )
    return statistics.median(one / other for one, other in pairs), seconds


def race(folder, rounds, targets):
    sdr = draw(folder / "sdr.mov", 1, *HEVC, "-pix_fmt", "yuv420p", *SDR)
    hdr = draw(folder / "hdr.mov", 1, *HEVC, "-pix_fmt", "yuv420p10le", *HLG)
    ratio, seconds = median_ratio(
        rounds, lambda: timed(ffmpeg_posters, sdr, folder), lambda: run_on(sdr, POSTER_FILES)
    )
    targets.check(f"posters are {ratio:.2f} times as fast ({seconds})", "at least 2", ratio >= 2)

    def cost(clip):
        """Without the start-up, which would flatter the ratio."""
        return run_on(clip, POSTER_FILES + 2) - run_on(clip, 2)

    ratio, seconds = median_ratio(rounds, lambda: cost(hdr), lambda: cost(sdr))
    figure = f"an HDR poster costs {ratio:.2f} times an SDR one ({seconds})"
    targets.check(figure, "at most 2", ratio <= 2)

    ffmpeg("-stream_loop", 19, "-i", sdr, "-c", "copy", long := folder / "long.mov")
    ratio, seconds = median_ratio(
        rounds, lambda: timed(ffmpeg_copy, long, folder), lambda: run_on(long, 1, **ALWAYS)
    )
    figure = f"encoding is {ratio:.2f} times as fast ({seconds})"
    targets.check(figure, "at least 0.9", ratio >= 0.9)
    ffmpeg("-stream_loop", 4, "-i", hdr, "-c", "copy", long := folder / "long.mov")
    print(f"5 s of HLG take {run_on(long, 1, **ALWAYS):.1f} s")


def large_clip(folder, gigabytes, photos, targets):
    """Memory while a large clip is read and copied, and how long photos wait meanwhile."""
    options = ["-c:v", "libx264", "-preset", "ultrafast", "-b:v", "100M", "-pix_fmt", "yuv420p"]
    second = draw(folder / "second.mp4", 2, *options)
    loops = int(gigabytes * 1e9 / second.stat().st_size)
    for way, size in (("copied", 1920), ("encoded", 1918)):
        with scratch_rig() as rig:
            ffmpeg(
                "-stream_loop", loops, "-i", second, "-c", "copy", clip := rig.drop / "large.mp4"
            )
            daemon = rig.start(workers__max=1, renditions__video__size=size, **ALWAYS)
            peak = 0
            while not daemon.logged("rendered") and (way == "copied" or progress(daemon) < 0.25):
                peak = max(peak, summed_pss(daemon.process.pid))
                time.sleep(0.25)
            figure = f"{clip.stat().st_size / 1e9:.1f} GB, {way}: {peak / 1e6:.0f} MB in all"
            targets.check(figure, "under 400 MB", peak < 400e6)
            if way == "encoded":
                waits = [wait_for_photo(rig, photo) for photo in photos[:8]]
                usual, most = statistics.median(waits), max(waits)
                figure = f"meanwhile a photo takes {usual:.2f} s, and at most {most:.2f}"
                targets.check(figure, "1 s", max(waits) <= 1)


def progress(daemon):
    with suppress(IndexError):
        worker = daemon.api("status")["workers"][0]
        return worker["progress"] or 0 if worker["stage"] == "encode" else 0
    return 0


def wait_for_photo(rig, photo):
    time.sleep(1)  # for the copy to have resumed
    shutil.copyfile(photo, rig.drop / f"{photo.stem}.jpg")
    files = [rig.out / name / f"{photo.stem}.jpg" for name in ("high", "low", "thumb")]
    return timed(wait_for, lambda: all(file.exists() for file in files))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of camera JPEGs")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--gigabytes", type=float, default=4)
    arguments, targets = parser.parse_args(), Targets()
    with scratch_rig() as rig:
        if arguments.rounds:
            race(rig.home, arguments.rounds, targets)
        if arguments.gigabytes:
            photos = photos_in(arguments.photos, (".jpg", ".jpeg"))
            large_clip(rig.home, arguments.gigabytes, photos, targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
