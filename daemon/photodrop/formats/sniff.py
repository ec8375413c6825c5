"""Recognises a picture's or a video's format from its first bytes."""

import os
import re
from enum import StrEnum
from functools import lru_cache

HEAD_BYTES = 256


class Format(StrEnum):
    JPEG = "JPEG"
    PNG = "PNG"
    HEIF = "HEIF"
    AVIF = "AVIF"
    WEBP = "WebP"
    TIFF = "TIFF"  # also the many RAW formats that start as one
    GIF = "GIF"
    BMP = "BMP"
    JXL = "JPEG XL"
    RAW = "RAW"


class VideoFormat(StrEnum):
    MOV = "MOV"
    MP4 = "MP4"  # also M4V and 3GP
    AVI = "AVI"
    MKV = "MKV"  # also WebM
    MTS = "MTS"  # an MPEG transport stream, also named M2TS
    MPG = "MPG"  # an MPEG program stream
    WMV = "WMV"


_VIDEO_SIGNATURES = {
    VideoFormat.MOV: rb"....(ftypqt  |moov|mdat|wide|free|skip|pnot)",
    VideoFormat.MP4: rb"....ftyp",
    VideoFormat.AVI: rb"RIFF....AVI ",
    VideoFormat.MKV: rb"\x1a\x45\xdf\xa3",
    VideoFormat.MPG: rb"\0\0\x01\xba",
    VideoFormat.WMV: rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    VideoFormat.MTS: rb"G.{187}G|....G.{191}G",
}
_SIGNATURES = {
    Format.JPEG: rb"\xff\xd8\xff",
    Format.PNG: rb"\x89PNG\r\n\x1a\n",
    Format.WEBP: rb"RIFF....WEBP",
    Format.GIF: rb"GIF8[79]a",
    Format.BMP: rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    Format.JXL: rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n",
    Format.RAW: (
        rb"FUJIFILMCCD-RAW|IIR[OS]|MMOR|IIU\0|II\x1a\0\0\0HEAPCCDR|....ftypcrx |\0MRM|FOVb"
    ),
    Format.TIFF: rb"II[*+]\0|MM\0[*+]",
}
# AVIF comes first, as it also lists HEIF's general brand.
_BRANDS = {
    Format.AVIF: {b"avif", b"avis"},
    Format.HEIF: {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"},
}
_RAW_EXTENSIONS = frozenset(
    {".arw", ".cr2", ".cr3", ".crw", ".dng", ".kdc", ".mrw", ".nef", ".nrw", ".orf", ".pef"}
    | {".raf", ".rw2", ".rwl", ".sr2", ".srw", ".3fr", ".dcr", ".erf", ".iiq", ".srf", ".x3f"}
)
JPEG_EXTENSIONS = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"})
HEIF_EXTENSIONS = frozenset({".heic", ".heif", ".hif"})
_OTHER_EXTENSIONS = {".png", ".avif", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".jxl"}
_PHOTO_EXTENSIONS = _RAW_EXTENSIONS | JPEG_EXTENSIONS | HEIF_EXTENSIONS | _OTHER_EXTENSIONS
# Files with these are often something else, or a video in a format that is not read.
DOUBTFUL_VIDEO_EXTENSIONS = frozenset({".mod", ".dv", ".insv"})
_VIDEO_EXTENSIONS = DOUBTFUL_VIDEO_EXTENSIONS | (
    {".mov", ".mp4", ".m4v", ".3gp", ".avi", ".mkv", ".webm", ".wmv"}
    | {".mts", ".m2ts", ".mpg", ".mpeg"}
)


def sniff(data: bytes) -> Format | None:
    """The format that `data` starts as. Only its first `HEAD_BYTES` are looked at."""
    head = data[:HEAD_BYTES]
    for found, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return found
    if head[4:8] == b"ftyp":
        listed = head[: int.from_bytes(head[:4])]
        brands = {listed[at : at + 4] for at in range(8, len(listed), 4)}
        return next((found for found, known in _BRANDS.items() if brands & known), None)
    return None


def sniff_video(head: bytes) -> VideoFormat | None:
    """For a file that `sniff` does not know, as HEIF and CR3 start as MP4 does."""
    signatures = _VIDEO_SIGNATURES.items()
    return next((found for found, each in signatures if re.match(each, head, re.DOTALL)), None)


@lru_cache(maxsize=256)  # each step of a photo asks several times
def extension_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def has_photo_extension(name: str) -> bool:
    return extension_of(name) in _PHOTO_EXTENSIONS


def has_raw_extension(name: str) -> bool:
    return extension_of(name) in _RAW_EXTENSIONS


def has_video_extension(name: str) -> bool:
    return extension_of(name) in _VIDEO_EXTENSIONS
