"""The page and /api/photos with 100,000 photos in one folder. Needs Chromium."""

import argparse
import random
import statistics
import sys
import time

from benchmarks.common import Targets, scratch_rig
from tests.drawings import photo
from tests.page.browser import chromium, new_page, scroll_to
from tests.rig import INSTALLED

_RENDERED = 40  # more than a screen holds
_LATEST = 1_750_000_000
_VIEWS = {"by date": "", "by folder": "?folder=camera"}
# Timed in the page, as polling it from outside would take a core away from it.
_SECONDS_UNTIL_PICTURED = """async () => {
    const isInView = (tile) => tile.getBoundingClientRect().top < innerHeight;
    for (;;) {
        await new Promise(requestAnimationFrame);
        const tiles = [...document.querySelectorAll(".tile")].filter(isInView);
        if (tiles.length && tiles.every((tile) => tile.matches(".pictured"))) {
            return performance.now() / 1000;
        }
    }
}"""
_SECONDS_OF_A_JUMP = """async ({ year, share }) => {
    const [scroller, years] = ["scroller", "years"].map((id) => document.getElementById(id));
    const paths = () => [...document.querySelectorAll(".tile")].map((tile) => tile.dataset.path);
    const [before, started] = [new Set(paths()), performance.now()];
    if (year) Object.assign(years, { value: year }).dispatchEvent(new Event("change"));
    else scroller.scrollTop = share * scroller.scrollHeight;
    do await new Promise(requestAnimationFrame);
    while (!paths().every((path) => path && !before.has(path)));
    return (performance.now() - started) / 1000;
}"""


def fill(rig, count):
    """The photos are dated by mtime, over 25 years and in another order than their names.

    The first screen of each order is rendered. The others wait, so that nothing competes for the
    cores.
    """
    paths = [f"camera/IMG_{number:06}.jpg" for number in range(count)]
    for seed, path in enumerate(paths[:_RENDERED]):
        rig.add(path, seed=seed, mtime=_LATEST - seed)
    rig.once()
    rig.tell("pause")
    dice = random.Random(0)
    for number, path in enumerate(paths[_RENDERED:]):
        mtime = _LATEST - dice.randrange(_RENDERED, 25 * 365 * 86400)
        rig.add(path, photo(0, (16, 16)) + b"%d" % number, mtime=mtime)
    daemon = rig.start(program=INSTALLED)
    while daemon.metrics()["backlog"] < count - _RENDERED:
        time.sleep(0.5)
    return daemon, paths


def time_first_screen(browser, daemon, query):
    """From asking for the page, with an empty cache, until each tile in view has its picture."""
    page = new_page(browser)
    page.goto(f"{daemon.url}/{query}", wait_until="commit")
    seconds = page.evaluate(_SECONDS_UNTIL_PICTURED)
    page.close()
    return seconds


def time_jumps(browser, daemon, query, jumps):
    """From each jump until each tile in view has its photo, which is still waiting there."""
    page = new_page(browser)
    page.goto(f"{daemon.url}/{query}")
    page.locator("#folder-list li").nth(1).wait_for()
    page.evaluate(_SECONDS_UNTIL_PICTURED)
    seconds = [page.evaluate(_SECONDS_OF_A_JUMP, jump) for jump in jumps]
    page.close()
    return seconds


def count_nodes(browser, daemon, paths):
    page = new_page(browser)
    page.goto(f"{daemon.url}/?folder=camera")
    page.locator(".filter .count", has_text=f"{len(paths):,}").wait_for()
    counts = []
    for step in range(101):
        seen = scroll_to(page, step / 100)
        counts.append(page.locator("*").count())
    assert seen[-1] == paths[-1]
    return counts


def time_listing(daemon, cursor):
    started = time.perf_counter()
    daemon.get(f"/api/photos?folder=camera&cursor={cursor}")
    return time.perf_counter() - started


def last_cursor(daemon):
    cursor = ""
    while following := daemon.api(f"photos?folder=camera&cursor={cursor}")["next"]:
        cursor = following
    return cursor


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=100_000)
    targets = Targets()
    with scratch_rig() as rig, chromium() as browser:
        daemon, paths = fill(rig, parser.parse_args().photos)
        years = [{"year": str(year)} for year in (2001, 2020, 2005, 2016, 2010)]
        shares = [{"share": share} for share in (1, 0.25, 0.75, 0.1, 0.5)]
        timed = {
            f"first screen {name}": [time_first_screen(browser, daemon, query) for _ in range(5)]
            for name, query in _VIEWS.items()
        }
        timed["jump to a year"] = time_jumps(browser, daemon, _VIEWS["by date"], years)
        for name, query in _VIEWS.items():
            timed[f"jump of the scroll bar {name}"] = time_jumps(browser, daemon, query, shares)
        for name, times in timed.items():
            figure = f"{name}: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s"
            targets.check(figure, "within 1 s", max(times) <= 1)

        nodes = count_nodes(browser, daemon, paths)
        figure = f"elements at 101 scroll positions: {nodes[0]} at the top, {max(nodes)} at most"
        targets.check(figure, "at most twice the top's", max(nodes) <= 2 * nodes[0])

        cursors = ["", last_cursor(daemon)]
        times = [[time_listing(daemon, cursor) for cursor in cursors] for _ in range(50)]
        first, last = map(statistics.median, zip(*times, strict=True))
        figure = f"/api/photos: first page {first * 1e3:.1f} ms, last {last * 1e3:.1f} ms"
        targets.check(f"{figure}: {last / first:.2f} times", "at most 2", last <= 2 * first)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
