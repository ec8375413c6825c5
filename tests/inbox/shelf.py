"""A rig with a library, and the files that go into one."""

import io
import json
import struct
from datetime import UTC, datetime

from PIL import Image

from tests.drawings import drawing
from tests.forks import run_forked
from tests.rig import files_in, parse_log

DAY = "2020/2020-05-17"


def shot(seed=0, taken="2020:05:17 12:00:00", camera="", kind="JPEG"):
    exif = Image.Exif()
    exif[0x0110] = camera
    if taken:
        exif.get_ifd(0x8769)[0x9003] = taken
    drawing(seed, (96, 64)).save(encoded := io.BytesIO(), kind, exif=exif)
    return encoded.getvalue()


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def video(seed=0, local=None, header=None):
    """Times are as 2020-05-17T12:00:00."""
    seconds = 0
    if header:
        seconds = int(datetime.fromisoformat(header).replace(tzinfo=UTC).timestamp()) + 2082844800
    inner = [box(b"mvhd", struct.pack(">II", 0, seconds), bytes(92))]
    if local:
        keys = box(b"keys", b"com.apple.quicktime.creationdate")
        inner.append(box(b"meta", keys, box(b"ilst", f"{local}+0200".encode())))
    return box(b"ftyp", b"qt  ") + box(b"mdat", b"%d" % seed * 99) + box(b"moov", *inner)


class Shelf:
    def __init__(self, rig, library):
        self.rig = rig
        self.library = library
        library.mkdir(exist_ok=True)
        rig.settings |= {"library__path": library, "library__quiet_seconds": 0, "workers__max": 1}

    def add(self, files):
        for path, data in files.items():
            self.rig.add(path, data)

    def put(self, path, data):
        (file := self.library / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        return file

    def filed(self):
        found = files_in(self.library)
        found.pop(".photodrop-library", None)
        return found

    def inbox(self):
        found = files_in(self.rig.drop)
        found.pop(".photodrop-inbox", None)
        return found

    def left_in_inbox(self):
        """Every file and folder, but for the inbox's marker."""
        paths = {str(path.relative_to(self.rig.drop)) for path in self.rig.drop.rglob("*")}
        return paths - {".photodrop-inbox"}

    def once_after(self, prepare):
        """As `Rig.once` with any exit status. The command's process calls `prepare` first."""
        arguments = ["once", self.rig.drop, self.rig.out, "--json"]
        ran = run_forked(arguments, self.rig.environment({}), self.rig.home, prepare)
        assert "Traceback" not in ran.stderr, ran.stderr
        return json.loads(ran.stdout) | {"log": parse_log(ran.stderr)}

    def held(self, summary):
        return {
            each["path"].removeprefix("_inbox/"): each["held"] for each in summary["unrendered"]
        }
