"""What the benchmarks of the daemon share."""

import argparse
import itertools
import shutil
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from tests.rig import Rig


def camera_jpegs(description):
    """The photos in the folder that the command line names."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("photos", type=Path, help="a folder of camera JPEGs")
    return photos_in(parser.parse_args().photos, (".jpg", ".jpeg"))


def photos_in(folder, suffixes):
    return sorted(file for file in folder.iterdir() if file.suffix.lower() in suffixes)


@contextmanager
def scratch_rig():
    # Not in /tmp, which may be memory, where syncing costs nothing.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home, closing(Rig(Path(home))) as rig:
        yield rig


def copy_round(photos, count, folder):
    folder.mkdir(exist_ok=True)
    for number, file in zip(range(count), itertools.cycle(photos)):
        shutil.copyfile(file, folder / f"{number}-{file.name}")


def summed_pss(pid):
    """Of a process and all that it started, in bytes."""
    total = 0
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


class Targets:
    """Prints each figure beside its target. `status` is the exit status."""

    status = 0

    def check(self, figure, target, is_met):
        print(f"{figure}  [{'met' if is_met else 'MISSED'}: {target}]", flush=True)
        self.status |= not is_met
