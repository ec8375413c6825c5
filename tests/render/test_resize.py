import asyncio
import os
import re
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

from photodrop import WorkerPool, fit_within, resize
from photodrop.pool import WorkerDied, report_progress
from photodrop.render.errors import BadPicture
from tests.pictures import assert_shows, card, opened, saved

MANUAL = Path(__file__).parents[2] / "docs" / "resize.md"


def test_it_takes_bytes_or_a_path_and_reports_what_it_did(tmp_path):
    photo, path = saved(card((600, 400))), tmp_path / "photo"
    path.write_bytes(photo)
    made = resize(photo, (300, 100), 80)
    assert (made.original_size, made.size, made.skipped) == ((600, 400), (150, 100), False)
    assert made.seconds > 0
    assert_shows(made.data)
    for source in (path, str(path), bytearray(photo), memoryview(photo)):
        assert resize(source, (300, 100), 80).data == made.data


@pytest.mark.parametrize("box", [0, 9.5, "99", None, (9,), (9, 9, 9), (9, -1)])
def test_anything_that_is_no_box_is_a_value_error(box):
    with pytest.raises(ValueError, match="box must be"):
        resize(saved(card()), box)
    with pytest.raises(ValueError, match="box must be"):
        fit_within((30, 20), box)


def test_only_a_jpeg_that_fits_is_skipped():
    assert resize(saved(card()), 192).skipped
    assert not resize(saved(card()), 191).skipped
    assert not resize(saved(card()), 192, format="webp").skipped
    assert not resize(saved(card(), "PNG"), 192).skipped


def test_it_leaves_pillows_settings_alone():
    before = Image.MAX_IMAGE_PIXELS, Image.core.get_blocks_max()
    resize(saved(card()), 50)
    assert (Image.MAX_IMAGE_PIXELS, Image.core.get_blocks_max()) == before


async def test_in_the_pool_it_reports_progress_and_each_failure_has_its_type(tmp_path):
    reports = []
    os.mkfifo(tmp_path / "never")
    job = partial(resize, box=50, on_progress=report_progress)
    async with WorkerPool(job, max_workers=1) as pool:
        made = await pool.submit(saved(card()), on_progress=lambda *pair: reports.append(pair))
        assert (made.size, reports[-1]) == ((50, 33), (2, 2))
        with pytest.raises(BadPicture):
            await pool.submit(b"<html>")
        with pytest.raises(FileNotFoundError):
            await pool.submit(tmp_path / "missing")
        stuck = pool.submit(tmp_path / "never")
        with await asyncio.to_thread(open, tmp_path / "never", "wb"):  # opens once the job has
            os.kill(pool.load().workers[0].pid, signal.SIGKILL)
            with pytest.raises(WorkerDied):
                await stuck


def test_the_manuals_uploader_resizes_a_batch_and_falls_back_to_the_original(tmp_path):
    (example,) = re.findall(r"```python\n(# upload\.py.*?)```", MANUAL.read_text(), re.DOTALL)
    (tmp_path / "upload.py").write_text(example)
    large = saved(card((2400, 1600)))
    photos = {
        "large.jpg": large,
        "small.jpg": saved(card()),
        "cut.jpg": large[:9000],
        "a.txt": b"hi",
    }
    for name, data in photos.items():
        (tmp_path / name).write_bytes(data)
    command = [sys.executable, "upload.py", *photos]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    sent = {path.name: path.read_bytes() for path in (tmp_path / "uploaded").iterdir()}
    assert opened(sent.pop("large.jpg")).size == (2048, 1365)
    assert sent == {name: photos[name] for name in ("small.jpg", "cut.jpg", "a.txt")}
    assert "large.jpg: 100%" in said
    assert "cut.jpg: bad picture" in said
