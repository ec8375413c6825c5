"""The mark in each rendition, by which photodrop knows its own files even without a catalog.

It is 34 bytes: a signature, the recipe, a tag of the photo's content, and a checksum of the file.
Any edit breaks the checksum, so a file with a sound mark holds nobody else's work. Of a long video
only both ends are checked. Those hold its index, which an edit changes too.
"""

import os
import struct
from typing import NamedTuple

from blake3 import blake3

from photodrop.formats import jpeg, mpf
from photodrop.formats.sniff import HEAD_BYTES, sniff

_SIGNATURE = b"photodrop\0"
_FIELD = 8
_SIZE = len(_SIGNATURE) + 3 * _FIELD
_HEAD_BYTES = 200_000  # in a JPEG the mark follows the JFIF, EXIF and XMP segments
_END_BYTES = 8 << 20
_CHUNK_BYTES = 1 << 20
_FREE_BOX = struct.pack(">I4s", 8 + _SIZE, b"free")


class Mark(NamedTuple):
    recipe: str
    origin: bytes  # tells only someone who has the photo already that it is the source

    @classmethod
    def of(cls, recipe: str, photo_digest: bytes) -> "Mark":
        return cls(recipe, blake3(recipe.encode() + photo_digest).digest(_FIELD))

    def __bytes__(self) -> bytes:
        """Without the checksum."""
        return _SIGNATURE + bytes.fromhex(self.recipe) + self.origin

    def is_of(self, photo_digest: bytes) -> bool:
        return self == Mark.of(self.recipe, photo_digest)


def with_mark(picture: bytes, mark: Mark) -> bytes:
    """Put the mark in a segment, chunk or box that viewers pass over."""
    if picture.startswith(b"\xff\xd8"):
        at = jpeg.after_opening_segments(picture)
        before = picture[:at] + struct.pack(">2sH", b"\xff\xef", 2 + _SIZE)
        after = mpf.with_first_longer(memoryview(picture)[at:], 4 + _SIZE)
    elif picture.startswith(b"RIFF"):
        header = struct.pack("<4sI", b"RIFF", len(picture) + _SIZE)
        before, after = header + picture[8:] + struct.pack("<4sI", b"pdrp", _SIZE), b""
    else:
        before, after = picture + _FREE_BOX, b""
    before += bytes(mark)
    return b"".join((before, blake3(before).update(after).digest(_FIELD), after))


def append_mark(descriptor: int, mark: Mark) -> None:
    """For a playable copy, which is too large to hold."""
    box = os.fstat(descriptor).st_size
    size = box + len(_FREE_BOX) + _SIZE
    os.pwrite(descriptor, _FREE_BOX + bytes(mark), box)
    os.pwrite(descriptor, _checksum(descriptor, size - _FIELD, size), size - _FIELD)


def read_mark(descriptor: int) -> Mark | None:
    """The mark of an open file, unless it has none or has been changed since it was written."""
    size = os.fstat(descriptor).st_size
    start = os.pread(descriptor, _HEAD_BYTES, 0).find(_SIGNATURE)
    if start < 0:
        start = max(0, size - _SIZE)
    found = os.pread(descriptor, _SIZE, start)
    if len(found) < _SIZE or not found.startswith(_SIGNATURE):
        return None
    recipe, origin, checksum = struct.unpack("8s8s8s", found[len(_SIGNATURE) :])
    is_sound = _checksum(descriptor, start + _SIZE - _FIELD, size) == checksum
    return Mark(recipe.hex(), origin) if is_sound else None


def _checksum(descriptor: int, place: int, size: int) -> bytes:
    """`place` is where in the file the checksum itself goes."""
    spans = [(0, place), (place + _FIELD, size)]
    if place > 2 * _END_BYTES and sniff(os.pread(descriptor, HEAD_BYTES, 0)) is None:
        spans = [(0, _END_BYTES), (place - _END_BYTES, place)]
    digest = blake3()
    for low, high in spans:
        for at in range(low, high, _CHUNK_BYTES):
            digest.update(os.pread(descriptor, min(_CHUNK_BYTES, high - at), at))
    return digest.digest(_FIELD)
