"""photodrop against its peers: whole processes on the same files and two cores, taking turns.

A peer that is not installed is left out, with a line that says so. sharp is fetched with npm.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.common import Targets, copy_round, photos_in, scratch_rig, summed_pss
from benchmarks.quality import SIZES, Judge, floor_seconds
from photodrop.render.fast_paths import not_installed
from tests.rig import INSTALLED

PEERS = Path(__file__).with_name("peers")
JPEGS, HEICS = 126, 28
TUNED = ("libvips, thumbnail", "libvips, least")
ALONE = "render alone"
SHORT = {f"renditions__{name}__undershoot": "2.5%" for name in SIZES}


class Entrant(NamedTuple):
    command: list
    settings: dict = {}  # noqa: RUF012
    runs_once: bool = False  # it is far behind, and slow
    makes: tuple = tuple(SIZES)  # the renditions; one that writes none prints its own time


class Run(NamedTuple):
    seconds: float
    cpu: float
    own_cpu: float  # of the first process alone
    peak: int


class Result(NamedTuple):
    runs: list[Run]
    output_bytes: int
    psnr: dict[str, float]

    def median(self, measure):
        return statistics.median(getattr(run, measure) for run in self.runs)


def run(rig, entrant):
    shutil.rmtree(rig.out, ignore_errors=True)
    os.sync()
    environment = rig.environment({"log__level": "warning"} | entrant.settings)
    environment["NODE_PATH"] = str(rig.home / "node_modules")
    has_ended, sizes = threading.Event(), [0]

    def watch_memory():
        while not has_ended.wait(0.25):
            sizes.append(summed_pss(process.pid))

    started = time.perf_counter()
    process = psutil.Popen(entrant.command, env=environment, stdout=subprocess.PIPE)
    threading.Thread(target=watch_memory).start()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # its times can still be read
    seconds, times = time.perf_counter() - started, process.cpu_times()
    has_ended.set()
    printed, _ = process.communicate()
    assert process.returncode == 0, entrant.command
    seconds = seconds if entrant.makes else float(printed)
    return Run(seconds, sum(times[:4]), sum(times[:2]), max(sizes))


def race(rig, title, photos, count, entrants, rounds):
    shutil.rmtree(rig.drop)
    copy_round(photos, count, rig.drop)
    judge = Judge(
        sorted(rig.drop.iterdir(), key=lambda f: int(f.name.split("-")[0]))[: len(photos)]
    )
    results = {}
    for turn in range(rounds):
        for name, entrant in entrants.items():
            if turn == 0:
                first, made = run(rig, entrant), rig.renditions()
                assert len(made) == len(entrant.makes) * count, name
                psnr = {size: judge.psnr(rig.out / size) for size in entrant.makes}
                results[name] = Result([first], sum(map(len, made.values())), psnr)
            elif not entrant.runs_once:
                results[name].runs.append(run(rig, entrant))
    columns = f"photos/s  CPU, s  peak, MB  output, MB  PSNR of {', '.join(SIZES)}"
    print(f"\n{f'{count} {title}':28}{columns}")
    for name, result in results.items():
        if name == ALONE:
            print(f"{name:28}{count / result.median('seconds'):8.2f}")
            continue
        seconds, cpu, peak = map(result.median, ("seconds", "cpu", "peak"))
        figures = (
            f"{count / seconds:8.2f}{cpu:8.1f}{peak / 1e6:10.0f}{result.output_bytes / 1e6:12.1f}"
        )
        print(f"{name:28}{figures}  {', '.join(f'{db:.2f}' for db in result.psnr.values())}")
    return results


def times_as_long(results, name, other):
    """The median and its description. Round by round, as the machine's own speed drifts."""
    pairs = zip(results[name].runs, results[other].runs, strict=True)
    ratios = [ours.seconds / theirs.seconds for ours, theirs in pairs]
    ratio = statistics.median(ratios)
    return ratio, f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def compare(targets, results, name, least, most_lost):
    ours, theirs = results[name], results[TUNED[0]]
    for peer in filter(results.get, TUNED):
        ratio, figure = times_as_long(results, peer, name)
        targets.check(f"{name}: {figure} times {peer}", f"at least {least}", ratio >= least)
    lost = max(theirs.psnr[size] - ours.psnr[size] for size in SIZES)
    targets.check(f"  PSNR at worst {-lost:+.2f} dB", f"within {most_lost}", lost <= most_lost)
    larger = ours.output_bytes / theirs.output_bytes - 1
    targets.check(f"  files {larger:+.1%}", "at most 5% larger", larger <= 0.05)


def check_overhead(targets, results):
    ratio, figure = times_as_long(results, "photodrop", ALONE)
    targets.check(f"the whole run takes {figure} times {ALONE}", "at most 1.1", ratio <= 1.1)


def check_cost(targets, results, name, other, most):
    """What `name` takes beyond `other`, round by round."""
    pairs = list(zip(results[name].runs, results[other].runs, strict=True))
    costs = [ours.seconds / theirs.seconds - 1 for ours, theirs in pairs]
    cost, spread = statistics.median(costs), f"{min(costs):+.1%} to {max(costs):+.1%}"
    cpu = statistics.median(ours.cpu / theirs.cpu - 1 for ours, theirs in pairs)
    figure = f"{name} takes {cost:+.1%} against {other} ({spread}), and {cpu:+.1%} of CPU"
    targets.check(figure, f"at most {most:.0%}", cost <= most)


def controls(rig, options):
    """The same run with no sandbox and, if one is named, by another checkout of photodrop."""
    found = {} if options.brief else {"no sandbox": photodrop(rig, workers__sandbox="off")}
    if options.baseline:
        path = f"PYTHONPATH={options.baseline.resolve() / 'daemon'}"
        found["the baseline"] = Entrant(["env", path, *photodrop(rig).command])
    return found


def check_scaling(targets, results, start_up):
    one, two = results["photodrop, 1 worker"], results["photodrop"]
    gain = statistics.median(
        (a.seconds - start_up.seconds) / (b.seconds - start_up.seconds)
        for a, b in zip(one.runs, two.runs, strict=True)
    )
    figure = f"start-up ({start_up.seconds:.2f} s) excluded, two workers: {gain:.2f} times one"
    targets.check(figure, "at least 1.8", gain >= 1.8)
    share = (two.median("own_cpu") - start_up.own_cpu) / (two.median("cpu") - start_up.cpu)
    targets.check(f"  the supervisor: {share:.1%} of the CPU time", "under 5%", share < 0.05)


def photodrop(rig, workers=2, **settings):
    settings["renditions__high__hdr"] = False  # the peers keep no gain map
    return Entrant([*INSTALLED, "once", rig.drop, rig.out, "--workers", str(workers)], settings)


def peers(rig, options, *, for_heic):
    python, folders = [sys.executable, "-P"], [rig.drop, rig.out]
    tuned = TUNED[:1] if for_heic or options.brief else TUNED  # libheif decodes at one scale
    found = {n: Entrant([*python, PEERS / "vips.py", *folders, n.split()[-1]]) for n in tuned}
    found[ALONE] = Entrant([*python, PEERS / "render_alone.py", rig.drop], makes=())
    if options.only_tuned or options.brief:
        return found
    if for_heic:
        print("sharp is left out: its builds cannot decode HEVC")
    elif shutil.which("npm"):
        subprocess.run(["npm", "install", "--silent", "--prefix", rig.home, "sharp"], check=True)
        found["sharp"] = Entrant(["node", PEERS / "sharp.cjs", *folders], runs_once=True)
    else:
        print("sharp is left out: it needs npm")
    if for_heic:
        print("vipsthumbnail is left out: it has the system's libheif, and not ours")
    elif shutil.which("vipsthumbnail"):
        script = ["sh", PEERS / "vipsthumbnail.sh", *folders]
        found["vipsthumbnail"] = Entrant(script, runs_once=True)
    else:
        print("vipsthumbnail is left out: it is not installed")
    pillow = [*python, PEERS / "plain_pillow.py", *folders]
    return found | {"plain Pillow": Entrant(pillow, runs_once=True)}


def race_jpegs(rig, targets, photos, options):
    for number in range(2):
        rig.add(f"{number}.jpg", seed=number)
    start_up = sorted(run(rig, photodrop(rig)) for _ in range(5))[2]
    on_view = photodrop(rig, renditions__high__when="viewed")._replace(makes=("low", "thumb"))
    entrants = {"photodrop": photodrop(rig), "high on view": on_view, **controls(rig, options)}
    if not options.brief:
        entrants["photodrop, 1 worker"] = photodrop(rig, 1)
        entrants["photodrop, undershoot"] = photodrop(rig, **SHORT)
        entrants["photodrop, in RGB"] = photodrop(rig, fast_paths__turbojpeg=False)
    entrants |= peers(rig, options, for_heic=False)
    results = race(rig, "JPEGs", photos, JPEGS, entrants, options.rounds)
    decoding, encoding = (JPEGS * seconds for seconds in floor_seconds(photos))
    floor = f"{2 * JPEGS / (decoding + encoding):8.2f}{decoding + encoding:8.1f}"
    print(
        f"{'the floor':28}{floor}  ({decoding:.1f} s entropy decoding, {encoding:.1f} s encoding)"
    )
    compare(targets, results, "photodrop", 1.8, 0.3)
    check_overhead(targets, results)
    gain, figure = times_as_long(results, "photodrop", "high on view")
    targets.check(f"high on view: {figure} times as fast", "at least 2", gain >= 2)
    print(f"  of each run, start-up and exit take {start_up.seconds:.2f} s")
    if not options.brief:
        compare(targets, results, "photodrop, undershoot", 2, 1)
        compare(targets, results, "photodrop, in RGB", 1, 0.3)
        check_scaling(targets, results, start_up)
    for control in controls(rig, options):
        check_cost(targets, results, "photodrop", control, 0.02)


def race_heics(rig, targets, photos, options):
    entrants = {"photodrop": photodrop(rig), **controls(rig, options)}
    if not options.brief:
        entrants["photodrop, libheif"] = photodrop(rig, fast_paths__ffmpeg=False)
    entrants |= peers(rig, options, for_heic=True)
    results = race(rig, "HEICs", photos, HEICS, entrants, options.rounds)
    compare(targets, results, "photodrop", 1.8, 0.3)
    check_overhead(targets, results)
    if not options.brief:
        compare(targets, results, "photodrop, libheif", 1, 0.3)
    for control in controls(rig, options):
        check_cost(targets, results, "photodrop", control, 0.02)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+", help="folders of camera JPEGs or of HEICs")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only-tuned", action="store_true", help="no peer but tuned libvips")
    parser.add_argument("--brief", action="store_true", help="that, and only the main settings")
    parser.add_argument("--baseline", type=Path, help="another checkout, to compare with")
    options, targets = parser.parse_args(), Targets()
    if missing := not_installed():
        parser.error(
            f"it needs every fast path, and lacks {', '.join(missing)}: see photodrop doctor"
        )
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for one_race, suffixes in (
        (race_jpegs, (".jpg", ".jpeg")),
        (race_heics, (".heic", ".heif", ".hif")),
    ):
        if photos := [file for folder in options.photos for file in photos_in(folder, suffixes)]:
            with scratch_rig() as rig:
                one_race(rig, targets, photos, options)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
