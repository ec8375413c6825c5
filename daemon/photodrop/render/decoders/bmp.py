"""Windows bitmaps."""

from io import BytesIO

from PIL.BmpImagePlugin import BmpImageFile

from photodrop.formats.metadata import Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders.pillow import Plugin
from photodrop.render.photo import PhotoHeader


def read(data: bytes) -> PhotoHeader:
    declared = int.from_bytes(data[2:6], "little")
    file = Plugin(Format.BMP, lambda: BmpImageFile(BytesIO(data)), lambda: declared > len(data))
    has_run_lengths = file.info["compression"] in (1, 2)  # which Pillow expands, and then copies
    decoding = file.decoding(extra_cost=3 * file.area if has_run_lengths else 0, icc=_profile(data))
    return PhotoHeader(Format.BMP, decoding.size, Metadata(), (decoding,))


def _profile(data: bytes) -> bytes:
    """Only the fifth version of the header can point to one."""
    if data[14] != 124 or data[70:74] != b"DEBM":
        return b""
    start, length = (int.from_bytes(data[at : at + 4], "little") for at in (126, 130))
    return data[14 + start : 14 + start + length]
