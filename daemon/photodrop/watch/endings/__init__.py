"""Judges from a file's bytes, without decoding them, whether its copy has finished."""

from photodrop.formats.sniff import HEAD_BYTES, Format, sniff
from photodrop.watch.endings import heif, jpeg, png, webp
from photodrop.watch.endings.verdict import Ending, Verdict, cut, unsure

__all__ = ["Ending", "Verdict", "check_ending"]

_CHECKS = {
    Format.JPEG: jpeg.check,
    Format.PNG: png.check,
    Format.HEIF: heif.check,
    Format.AVIF: heif.check,
    Format.WEBP: webp.check,
}


def check_ending(data: bytes) -> Ending:
    """Judge a whole file. Takes linear time, and raises nothing, whatever the bytes."""
    found = sniff(data)
    if found in _CHECKS:
        return _CHECKS[found](data)
    if found:
        return unsure(f"the end of a {found} file cannot be checked")
    if len(data[:HEAD_BYTES].rstrip(b"\0")) < 12:
        return cut("the start of the file has not been written yet")
    return unsure("its content is not recognised")
