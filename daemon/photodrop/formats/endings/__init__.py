"""Judges from a file's bytes whether its copy has finished.

Only the picture that gets rendered counts. A second picture or a video after it is not judged,
unless it is all that shows where the picture ends.
"""

from photodrop.formats.endings import heif, jpeg, png, webp
from photodrop.formats.endings.verdict import Completeness, Decodes, Ending, cut, unsure
from photodrop.formats.endings.zeros import written_length
from photodrop.formats.sniff import Format, sniff

__all__ = ["Completeness", "Decodes", "Ending", "check_ending"]

# A file that holds no more than the start of one of these has barely begun. "?" is any byte.
_OPENINGS = (
    b"\xff\xd8\xff",
    b"\x89PNG\r\n\x1a\n",
    b"RIFF????WEBP",
    b"\0\0\0?ftyp????",
    b"GIF8?a",
    b"BM????????????",
    b"\xff\x0a",
    b"\0\0\0\x0cJXL \r\n\x87\n",
    b"II??????",
    b"MM??????",
    b"FUJIFILMCCD-RAW",
    b"\0MRM",
    b"FOVb",
)


def check_ending(data: bytes, decodes: Decodes | None = None) -> Ending:
    """Judge a whole file, in linear time and without raising, whatever its bytes.

    `decodes` settles the rare zeros that structure cannot: a flat WebP's own, and padding before a
    JPEG's end marker. It is not called otherwise. Without it, they are judged by their length.
    """
    if data.startswith(bytes(16)) or _has_barely_begun(data):
        return cut("the start of the file has not been written yet")
    match sniff(data):
        case Format.JPEG:
            return jpeg.check(data, decodes)
        case Format.PNG:
            return png.check(data)
        case Format.HEIF | Format.AVIF:
            return heif.check(data)
        case Format.WEBP:
            return webp.check(data, decodes)
        case None:
            return unsure("its content is not recognised")
        case other:
            return unsure(f"the end of a {other} file cannot be checked")


def _has_barely_begun(data: bytes) -> bool:
    written = written_length(data)
    return any(
        written <= len(opening)
        and all(
            wanted in (byte, ord("?"))
            for byte, wanted in zip(data[:written], opening, strict=False)
        )
        for opening in _OPENINGS
    )
