"""Finds the application extensions in which a GIF keeps its colour profile and its XMP."""

_PROFILE = b"!\xff\x0bICCRGBG1012"
_XMP = b"!\xff\x0bXMP DataXMP"
_XMP_END = b"\x01\xff\xfe"


def profile(data: bytes) -> bytes:
    return _joined(data, found + len(_PROFILE)) if (found := data.find(_PROFILE)) >= 0 else b""


def xmp(data: bytes) -> bytes:
    """The standard stores it in one piece. Some programs split it like any other extension."""
    if (found := data.find(_XMP)) < 0:
        return b""
    start = found + len(_XMP)
    if data.startswith(b"<", start) and (end := data.find(_XMP_END, start)) >= 0:
        return data[start:end]
    return _joined(data, start)


def _joined(data: bytes, at: int) -> bytes:
    """An extension's pieces, which each begin with their length."""
    joined = bytearray()
    while at < len(data) and data[at]:
        joined += data[at + 1 : at + 1 + data[at]]
        at += 1 + data[at]
    return bytes(joined)
