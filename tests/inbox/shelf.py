"""A rig with a library, and the files that go into one."""

import io
import json
import struct
from functools import cache

from PIL import Image

from tests.clips import clip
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


def sidecar(properties):
    attributes = " ".join(f'{name}="{value}"' for name, value in properties.items())
    description = f'<rdf:RDF><rdf:Description rdf:about="" {attributes}/></rdf:RDF>'
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{description}</x:xmpmeta>'.encode()


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


@cache
def video(seed=0, local=None, header=None):
    """Times are as 2020-05-17T12:00:00. Apple's key goes where an iPhone puts it."""
    tags = {"creation_time": f"{header}Z"} if header else {}
    data = clip(drawing(seed, (96, 64)), container="mov", sound=None, seconds=0.2, tags=tags)
    if not local:
        return data
    one = struct.pack(">I", 1)
    handler = box(b"hdlr", bytes(8), b"mdta", bytes(14))
    keys = box(b"keys", bytes(4), one, box(b"mdta", b"com.apple.quicktime.creationdate"))
    values = box(b"ilst", box(one, box(b"data", one, bytes(4), f"{local}+0200".encode())))
    start = data.rindex(b"moov") - 4  # it is the last box
    return data[:start] + box(b"moov", data[start + 8 :], box(b"meta", handler, keys, values))


def large_video(size):
    whole = video()
    return whole + box(b"free", b"\1" * (size - len(whole) - 8))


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
        for own in (".photodrop-library", ".photodrop-imports/history.jsonl"):
            found.pop(own, None)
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
