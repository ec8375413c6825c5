"""Makes the archives and the answers. As root, with a checkout of photodrop 0.1.0 in RELEASED:

    PYTHONPATH=RELEASED/daemon unshare --mount python -m tests.upgrade.make_archive

The mount namespace lets it work under a neutral path, which it leaves as it was.
"""

import io
import json
import os
import shutil
import subprocess
import tarfile
from contextlib import closing

from PIL import Image

from tests.drawings import drawing, photo
from tests.inbox.shelf import video
from tests.pictures import dng
from tests.rig import Rig, wait_for
from tests.upgrade import archive
from tests.upgrade.archive import MADE_IN

TINY = 48, 32
UNPRIVILEGED = "-dac_override,-dac_read_search,-fowner,-lease"


def shot(seed, taken="2024:06:30 14:05:09"):
    exif = Image.Exif()
    exif.update({0x010F: "Maker", 0x0110: "Model"})
    exif.get_ifd(0x8769)[0x9003] = taken
    drawing(seed, TINY).save(encoded := io.BytesIO(), "JPEG", exif=exif, quality=50)
    return encoded.getvalue()


def fill(rig):
    library = rig.home / "library"
    (library / "old").mkdir(parents=True)
    rig.add("slow.jpg", shot(1))
    rig.once(status=1, workers__timeout_seconds=1e-6)  # which costs it three workers

    (library / "old/kept.jpg").write_bytes(shot(2, "2009:01:02 03:04:05"))
    (library / "old/locked.jpg").write_bytes(shot(3))
    (library / "old/locked.jpg").chmod(0)
    (library / "old/notes.txt").write_text("Summer\n")
    png = photo(4, TINY, "PNG")
    for path, data in {
        "DCIM/IMG_1.JPG": shot(5),
        "DCIM/IMG_1.xmp": b"<x:xmpmeta xmlns:x='adobe:ns:meta/'/>",
        "DCIM/IMG_2.JPG": shot(6),
        "DCIM/IMG_2.DNG": dng(drawing(6, TINY)),
        "café 2023-05-06.png": png,
        "damaged.png": png[:100] + b"\xff" * 200 + png[300:],
        "page.jpg": b"<html>Not found</html>",
        "large.jpg": photo(7, (200, 120)),
        "cut.jpg": shot(8)[:-200],
        "Screenshots/off.jpg": shot(9),
        "list.txt": b"milk\n",
    }.items():
        rig.add(path, data)
    rig.once(status=1)
    rig.add("again/copy.jpg", shot(5))
    rig.add("other/IMG_1.JPG", shot(10, "2024:06:30 18:00:00"))  # its name is taken
    rig.once(status=1)

    daemon = rig.start()
    daemon.api("pause", {})
    rig.add("unwanted.jpg", shot(11))
    wait_for(lambda: daemon.ask("/api/photos/_inbox/unwanted.jpg").status == 200)
    daemon.api("cancel", {"paths": ["_inbox/unwanted.jpg"]})
    daemon.api("resume", {})
    wait_for(lambda: daemon.api("photos/_inbox/unwanted.jpg")["held"])
    daemon.wait_for_metrics({"backlog": 0})
    answers = archive.routes_answers(daemon)
    daemon.stop()
    (rig.out / ".photodrop/listen").unlink()  # that port is someone else's wherever it is unpacked
    return answers | archive.commands_answers(rig)


def fill_with_videos(rig):
    (rig.home / "library").mkdir()
    rig.add("IMG_1.JPG", shot(1))
    rig.add("IMG_1.MOV", video(1))
    rig.add("clip.mov", video(2, "2024-06-30T15:00:00"))
    rig.once()


def pack(file):
    with tarfile.open(file, "w:gz") as packed:
        for name in ("drop", "library", "out"):
            packed.add(MADE_IN / name, name, filter=with_exact_mtime)
    shutil.rmtree(MADE_IN)


def with_exact_mtime(member):
    seconds, nanoseconds = divmod((MADE_IN / member.name).stat().st_mtime_ns, 10**9)
    member.pax_headers = {"mtime": f"{seconds}.{nanoseconds:09}"}
    return member


def main():
    assert os.readlink("/proc/self/ns/mnt") != os.readlink(f"/proc/{os.getppid()}/ns/mnt"), __doc__
    subprocess.run(["mount", "-t", "tmpfs", "photos", MADE_IN.parent], check=True)
    MADE_IN.mkdir()
    with closing(Rig(MADE_IN)) as rig:
        rig.prefix = ["setpriv", f"--bounding-set={UNPRIVILEGED}", f"--inh-caps={UNPRIVILEGED}"]
        archive.configure(rig)
        archive.ANSWERS.write_text(json.dumps(fill(rig), indent=1) + "\n")
    pack(archive.ARCHIVE)
    MADE_IN.mkdir()
    with closing(Rig(MADE_IN)) as rig:
        archive.configure(rig)
        fill_with_videos(rig)
    pack(archive.WITH_VIDEOS)


if __name__ == "__main__":
    main()
