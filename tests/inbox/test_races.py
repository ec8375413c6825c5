"""Someone changes a file or a folder at the worst moment of its filing."""

import os
from functools import partial

import pytest

from tests.inbox import steps
from tests.inbox.shelf import DAY, shot, video
from tests.rig import files_in


def replace_with(new, old):
    if new.exists():
        new.rename(old)


@pytest.mark.parametrize("step", ["examine", "record the plan", "rename"])
def test_a_file_replaced_by_one_of_the_same_size_and_mtime_gets_its_own_renditions(
    rig, shelf, step
):
    first, second = (shot(seed).ljust(9000, b"\0") for seed in (1, 2))
    old = rig.add("swapped.jpg", first, mtime=1000)
    (new := rig.home / "new").write_bytes(second)
    os.utime(new, (1000, 1000))
    shelf.once_after(partial(steps.before, step, "swapped", partial(replace_with, new, old)))
    rig.once()
    assert shelf.filed() == {f"{DAY}/swapped.jpg": second}
    del rig.settings["library__path"]
    assert rig.command("once", shelf.library, "fresh").returncode == 0
    assert rig.renditions() == files_in(rig.home / "fresh")
