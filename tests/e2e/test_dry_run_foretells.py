"""After random changes of every kind, the dry run says just what the next run then does."""

import json
import os
import random
import shutil

import pytest

from tests.inbox.shelf import Shelf, shot, video
from tests.pictures import card, dng
from tests.rig import files_in, parse_log

NAMES = [f"{folder}{stem}.jpg" for folder in ("", "trip/", "private/") for stem in "abc"]
SETTINGS = {
    "rules": ["[]", '[{"pattern": "private/", "render": false}]'],
    "watch__pairs": ["both", "jpeg"],
    "watch__on_delete": ["remove", "keep"],
    "renditions__thumb__size": [40, 50],
    "renditions__low__enabled": [True, False],
}


class Changes:
    """Outside an inbox a new file is judged by its first bytes, so there each one is sound."""

    def __init__(self, rig, shelf, seed):
        self._rig, self._shelf, self._chance = rig, shelf, random.Random(seed)
        self._top = shelf.library if shelf else rig.drop
        self._seeds = iter(range(1, 999))
        # Without one photo that stays, the folder could be taken for an unmounted disk.
        self._write(self._top / "anchor.jpeg", shot(0))
        for _ in range(6):
            self.write()

    def make_some(self):
        changes = [self.write, self.add_a_raw, self.chmod, self.touch, self.move, self.delete]
        changes += [self.empty_a_rendition, self.change_a_rendition, self.delete_a_rendition]
        changes += [self.change_a_setting] * 2
        if self._shelf:
            changes += [self.upload, self.upload_a_duplicate, self.upload_a_companion]
            changes += [self.upload, self.upload_what_stays]
        chosen = self._chance.sample(changes, len(changes) * 2 // 3)
        chosen += [self.lose_the_catalog] if self._chance.random() < 0.2 else []
        for change in chosen:
            change()
        return [change.__name__ for change in chosen]

    def write(self):
        self._write(self._top / self._chance.choice(NAMES), shot(next(self._seeds)))

    def add_a_raw(self):
        raw = dng(card().rotate(next(self._seeds)))
        self._write(self._any_photo().with_suffix(".dng"), raw)

    def chmod(self):
        (file := self._any_photo()).chmod(file.stat().st_mode ^ 0o020)

    def touch(self):
        os.utime(self._any_photo(), (1e9, 1e9 + next(self._seeds)))

    def move(self):
        (self._top / "moved").mkdir(exist_ok=True)
        self._any_photo().rename(self._top / f"moved/{next(self._seeds)}.jpg")

    def delete(self):
        self._any_photo().unlink()
        self.write()

    def empty_a_rendition(self):
        self._any_rendition().write_bytes(b"")

    def change_a_rendition(self):
        self._any_rendition().write_bytes(shot(next(self._seeds)))

    def delete_a_rendition(self):
        self._any_rendition().unlink()

    def change_a_setting(self):
        key = self._chance.choice([*SETTINGS])
        first, second = SETTINGS[key]
        self._rig.settings[key] = first if self._rig.settings.get(key) == second else second

    def lose_the_catalog(self):
        shutil.rmtree(self._rig.out / ".photodrop")

    def upload(self):
        """A name that was used before comes with another time, and so needs a suffix."""
        seed = next(self._seeds)
        taken = f"2021:02:03 {seed // 30:02}:{seed % 30 * 2:02}:00"
        self._rig.add(
            f"{self._chance.choice(['', 'private/'])}IMG_{seed % 2}.jpg", shot(seed, taken)
        )

    def upload_a_duplicate(self):
        self._rig.add(f"again/{next(self._seeds)}.jpg", (self._top / "anchor.jpeg").read_bytes())

    def upload_a_companion(self):
        seed = next(self._seeds)
        self._shelf.add({f"IMG_{seed % 2}.mov": video(seed), f"IMG_{seed % 2}.xmp": b"%d" % seed})

    def upload_what_stays(self):
        seed = next(self._seeds)
        self._shelf.add({f"{seed}.jpg": shot(seed)[:-900], f"{seed}.txt": b"text"})

    def _write(self, file, data):
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(data)

    def _any_photo(self):
        return self._chance.choice(sorted(self._top.rglob("*.jpg")))

    def _any_rendition(self):
        return self._rig.out / self._chance.choice(sorted(renditions(self._rig)))


def renditions(rig):
    return {file for file in files_in(rig.out) if not file.startswith(".")}


def foretold(rig):
    ran = rig.command("once", rig.drop, rig.out, "--dry-run", "--json")
    assert (ran.returncode, ran.stderr) == (0, "")
    report = json.loads(ran.stdout)
    held = {path: reason for reason, paths in report["held"].items() for path in paths}
    keys = ["to_render", "unchanged", "moved", "to_remove", "to_file", "duplicates"]
    return {key: report[key] for key in keys} | {"held": held}


def done(rig):
    # A rendition that is renamed keeps its inode, and the links stop any from being used again.
    links = rig.home / "links"
    shutil.rmtree(links, ignore_errors=True)
    shutil.copytree(rig.out, links, copy_function=os.link, ignore=shutil.ignore_patterns(".*"))
    ran = rig.command("once", rig.drop, rig.out, "--json")
    summary, log = json.loads(ran.stdout), parse_log(ran.stderr)
    gone = files_in(links).keys() - renditions(rig)

    def filings(event):
        return {line["photo"]: line["library"] for line in log if line["event"] == event}

    return {
        "to_render": summary["done"],
        "unchanged": summary["unchanged"],
        "moved": summary["moved"],
        "to_remove": sorted(file for file in gone if (links / file).stat().st_nlink == 1),
        "to_file": filings("filed"),
        "duplicates": filings("duplicate"),
        "held": {each["path"]: each["held"] for each in summary["unrendered"] if each["held"]},
    }


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("has_library", [False, True])
def test_the_dry_run_foretells_the_next_run(rig, has_library, seed):
    rig.settings |= {"workers__max": 1, "watch__settle_seconds": 0}
    changes = Changes(rig, Shelf(rig, rig.home / "library") if has_library else None, seed)
    rig.once()
    for _ in range(3):
        made = changes.make_some()
        assert foretold(rig) == done(rig), f"after {made}, with {rig.settings}"
