"""Has an ARM64 Python render three files, and judges the results with this machine's libraries.

.ci/check-arm64 runs it: python -m tests.emulated ARM_PYTHON EMPTY_FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path

from PIL import ExifTags

from tests import clips
from tests.pictures import assert_shows, card, exif_of, opened, saved, stored
from tests.rig import parse_log

SETTINGS = """
drop = "drop"
output = "out"
watch.settle_seconds = 0
workers = { max = 1, timeout_seconds = 600 }
renditions.video.when = "always"
"""
# The size of each original when it is upright, and then those of its renditions.
SIZES = {
    "sideways.jpg": ((2400, 1600), {"high": (2048, 1365), "low": (960, 640), "thumb": (320, 213)}),
    "phone.heic": ((1200, 800), {"high": (1200, 800), "low": (960, 640), "thumb": (320, 213)}),
    "clip.mov": ((480, 320), {"high": (480, 320), "low": (480, 320), "thumb": (320, 213)}),
}


def draw_originals(drop):
    jpeg, heic, video = (card(size) for size, _ in SIZES.values())
    exif = exif_of({ExifTags.Base.Orientation: 6}, gps={ExifTags.GPS.GPSLatitudeRef: "N"})
    drop.mkdir()
    (drop / "sideways.jpg").write_bytes(saved(stored(jpeg, 6), exif=exif, quality=95))
    (drop / "phone.heic").write_bytes(saved(heic, "HEIF"))
    # HEVC, so that its playable copy has to be encoded, and cannot simply be repackaged.
    (drop / "clip.mov").write_bytes(clips.clip(video, **clips.KINDS["mov"]))


def render(python, folder):
    (folder / "photodrop.toml").write_text(SETTINGS)
    command = [python, "-m", "photodrop", "once", "--config", "photodrop.toml", "--json"]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    print(ran.stderr, ran.stdout, sep="", end="")
    assert ran.returncode == 0
    assert json.loads(ran.stdout)["done"] == len(SIZES)
    # Without this, a broken ARM64 resampler or FFmpeg would hide behind Pillow's slower code.
    assert "fast path passed over" not in [line["event"] for line in parse_log(ran.stderr)]


def judge(out):
    for name, (_, sizes) in SIZES.items():
        for rendition, size in sizes.items():
            (file,) = (out / rendition).glob(f"{name}*")
            picture = opened(data := file.read_bytes())
            assert picture.size == size, (file, picture.size)
            assert not picture.getexif().get_ifd(ExifTags.IFD.GPSInfo), file
            assert_shows(data, within=8)
    (file,) = (out / "video").iterdir()
    clips.assert_playable(copy := file.read_bytes())
    frames = clips.frames_of(copy)
    assert len(frames) == clips.RATE
    for frame in frames:
        clips.assert_card(frame)


def main(python, folder):
    machine = subprocess.check_output([python, "-c", "import os; print(os.uname().machine)"])
    assert machine == b"aarch64\n", machine
    # A fast path whose library is absent is left out with no line in the log.
    ask = "from photodrop.render.fast_paths import not_installed; print(*not_installed())"
    absent = subprocess.check_output([python, "-c", ask], cwd=folder).split()
    assert not absent, absent
    draw_originals(folder / "drop")
    render(python, folder)
    judge(folder / "out")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
