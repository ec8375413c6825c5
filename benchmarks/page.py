"""Times the page in Chromium, with 100,000 photos in one folder.

With --rows, it times the first screen and its API calls with that many rows in the catalog instead.
"""

import argparse
import random
import sqlite3
import statistics
import sys
import time
from contextlib import closing
from datetime import datetime

from benchmarks.common import Targets, scratch_rig
from tests.drawings import photo
from tests.page.browser import chromium, new_page, scroll_to
from tests.rig import INSTALLED

_RENDERED = 40  # more than a screen holds
_LATEST = 1_750_000_000
_DAYS = 25 * 365
_YEARS = 2001, 2020, 2005, 2016, 2010  # that are jumped to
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
    const tiles = () => [...document.querySelectorAll(".tile")];
    const before = new Set(tiles().map((tile) => tile.dataset.path));
    const isNew = ({ dataset: { path } }) => path && !before.has(path);
    const lacksPicture = (tile) => {
        const [box, frame] = [tile, scroller].map((each) => each.getBoundingClientRect());
        return box.top > frame.top && box.top < frame.bottom && !tile.matches(".pictured");
    };
    const started = performance.now();
    if (year) Object.assign(years, { value: year }).dispatchEvent(new Event("change"));
    else scroller.scrollTop = share * scroller.scrollHeight;
    do await new Promise(requestAnimationFrame);
    while (!tiles().every(isNew) || (year && tiles().some(lacksPicture)));
    return (performance.now() - started) / 1000;
}"""
_SECONDS_UNTIL_COUNTED = """async () => {
    while (document.getElementById("years").hidden || !document.querySelector("#folder-list li")) {
        await new Promise(requestAnimationFrame);
    }
    return performance.now() / 1000;
}"""
_LISTED = "live=0&state=pending,done,incomplete,failed,cancelled,missing"
# The first screen waits for the first two alone. The others fill in the year menu and the counts.
_CALLS = {
    "status": "status",
    "photos, the newest": f"photos?order=newest&limit=430&{_LISTED}",
    "timeline": f"timeline?{_LISTED}",
    "folders": "folders?live=0",
    "folders, the held files": "folders?live=0&held=1",
    "photos, the oldest": f"photos?order=newest&limit=430&{_LISTED}&offset={{last}}",
    "photos, the last by folder": f"photos?order=natural&limit=430&{_LISTED}&offset={{last}}",
}


def render_screens(rig, paths, times):
    """Renders a screenful of photos for each time, which are dated just before it."""
    mtimes = [newest - place for newest in times for place in range(_RENDERED)]
    for seed, (path, mtime) in enumerate(zip(paths, mtimes, strict=False)):
        rig.add(path, seed=seed, mtime=mtime)
    rig.once()
    return len(mtimes)


def fill(rig, count):
    """The photos are dated by mtime, over 25 years and in another order than their names.

    The first screen of each order and of each of `_YEARS` is rendered. The other photos wait, so
    that nothing competes for the cores.
    """
    paths = [f"camera/IMG_{number:06}.jpg" for number in range(count)]
    ends = [datetime(year, 12, 31, 23, 59, 59).timestamp() for year in _YEARS]
    rendered = render_screens(rig, paths, [_LATEST, *ends])
    rig.tell("pause")
    dice = random.Random(0)
    for number, path in enumerate(paths[rendered:]):
        mtime = _LATEST - dice.randrange(_RENDERED, _DAYS * 86400)
        rig.add(path, photo(0, (16, 16)) + b"%d" % number, mtime=mtime)
    daemon = rig.start(program=INSTALLED)
    while daemon.metrics()["backlog"] < count - rendered:
        time.sleep(0.5)
    return daemon, paths


def fill_catalog(rig, count):
    """Only the first screen has files. The other rows are copies, in a folder for each day.

    They are added once the daemon has scanned, as a scan would find that they have no files. They
    come 100 to a day, and the days in no order, as from many imports.
    """
    render_screens(rig, (f"latest/IMG_{number}.jpg" for number in range(_RENDERED)), [_LATEST])
    daemon = rig.start(program=INSTALLED, log__level="debug", watch__scan_seconds=86400)
    daemon.wait_for_log("scanned")
    time_of_row = f"{_LATEST} - (1 + n / 100 * 7919 % {_DAYS}) * 86400 + n % 100, 'unixepoch'"
    changed = {
        "id": "NULL",
        "size": "size + n",
        "path": f"CAST(strftime('%Y/%Y-%m-%d/IMG_', {time_of_row}) || n || '.jpg' AS BLOB)",
        "taken": f"strftime('%Y-%m-%dT%H:%M:%S', {time_of_row})",
    }
    with closing(sqlite3.connect(rig.out / ".photodrop/catalog.db")) as catalog:
        catalog.execute("PRAGMA cache_size = -500000")
        columns = [row[1] for row in catalog.execute("PRAGMA table_info(photos)")]
        catalog.execute(
            "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies LIMIT ?)"
            f" INSERT INTO photos SELECT {', '.join(changed.get(name, name) for name in columns)}"
            " FROM copies, photos WHERE id = 1",
            [count - _RENDERED],
        )
        catalog.commit()
        catalog.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return daemon


def time_first_screen(browser, daemon, query):
    """From asking for the page, with an empty cache, until each tile in view has its picture.

    The second time is until the page has its folders and its menu of years too.
    """
    page = new_page(browser)
    page.goto(f"{daemon.url}/{query}", wait_until="commit")
    pictured = page.evaluate(_SECONDS_UNTIL_PICTURED)
    counted = None if query else page.evaluate(_SECONDS_UNTIL_COUNTED)
    page.close()
    return pictured, counted


def time_jumps(browser, daemon, query, jumps):
    """From each jump until each tile in view has its photo and, for a year, its picture."""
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


def time_call(daemon, route):
    started = time.perf_counter()
    daemon.get(f"/api/{route}")
    return time.perf_counter() - started


def last_cursor(daemon):
    cursor = ""
    while following := daemon.api(f"photos?folder=camera&cursor={cursor}")["next"]:
        cursor = following
    return cursor


def describe(name, times):
    return f"{name}: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s"


def check_second(targets, name, times):
    targets.check(describe(name, times), "within 1 s", max(times) <= 1)


def measure_first_screen(browser, daemon, name, targets):
    runs = [time_first_screen(browser, daemon, _VIEWS[name]) for _ in range(5)]
    pictured, counted = zip(*runs, strict=True)
    check_second(targets, f"first screen {name}", pictured)
    if all(counted):
        print(describe("  with its folders and years", counted))


def measure_photos(rig, browser, count, targets):
    daemon, paths = fill(rig, count)
    for name in _VIEWS:
        measure_first_screen(browser, daemon, name, targets)
    years = [{"year": str(year)} for year in _YEARS]
    check_second(targets, "jump to a year", time_jumps(browser, daemon, _VIEWS["by date"], years))
    shares = [{"share": share} for share in (1, 0.25, 0.75, 0.1, 0.5)]
    for name, query in _VIEWS.items():
        times = time_jumps(browser, daemon, query, shares)
        check_second(targets, f"jump of the scroll bar {name}", times)

    nodes = count_nodes(browser, daemon, paths)
    figure = f"elements at 101 scroll positions: {nodes[0]} at the top, {max(nodes)} at most"
    targets.check(figure, "at most twice the top's", max(nodes) <= 2 * nodes[0])

    routes = [f"photos?folder=camera&cursor={cursor}" for cursor in ("", last_cursor(daemon))]
    times = [[time_call(daemon, route) for route in routes] for _ in range(50)]
    first, last = map(statistics.median, zip(*times, strict=True))
    figure = f"/api/photos: first page {first * 1e3:.1f} ms, last {last * 1e3:.1f} ms"
    targets.check(f"{figure}: {last / first:.2f} times", "at most 2", last <= 2 * first)


def measure_rows(rig, browser, count, targets):
    daemon = fill_catalog(rig, count)
    assert daemon.api("folders")["photos"] == {"done": count}
    for name, route in _CALLS.items():
        times = [time_call(daemon, route.format(last=count - 430)) for _ in range(5)]
        check_second(targets, f"/api/{name}", times)
    measure_first_screen(browser, daemon, "by date", targets)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=100_000)
    parser.add_argument("--rows", type=int, help="such as 1000000")
    arguments, targets = parser.parse_args(), Targets()
    with scratch_rig() as rig, chromium() as browser:
        if arguments.rows:
            measure_rows(rig, browser, arguments.rows, targets)
        else:
            measure_photos(rig, browser, arguments.photos, targets)
    return targets.status


if __name__ == "__main__":
    sys.exit(main())
