"""PNG. Pillow sees only the chunks that hold the picture, as it refuses damaged metadata."""

import struct
from contextlib import suppress
from io import BytesIO

from PIL.PngImagePlugin import PngImageFile

from photodrop.formats import icc, png, png_metadata
from photodrop.formats.sniff import Format
from photodrop.render import colour
from photodrop.render.decoders.pillow import Plugin
from photodrop.render.errors import CutPicture
from photodrop.render.photo import PhotoHeader

_END = b"\0\0\0\0IEND\xaeB`\x82"


def read(data: bytes) -> PhotoHeader:
    chunks = list(png.chunks(data))
    pixels = [chunk for chunk in chunks if chunk.kind == b"IDAT"]
    ended = bool(chunks) and chunks[-1].kind == b"IEND"
    if not ended and not (pixels and pixels[-1].is_intact(data)):
        raise CutPicture("the PNG file ends before its picture does")
    others = [chunk for chunk in chunks if chunk.kind != b"IDAT" and chunk.is_intact(data)]
    kept = [chunk for chunk in others if chunk.kind in (b"IHDR", b"PLTE", b"tRNS")] + pixels
    view = memoryview(data)
    parts = [view[:8], *(view[chunk.start : chunk.end] for chunk in kept), memoryview(_END)]
    file = Plugin(Format.PNG, lambda: PngImageFile(BytesIO(b"".join(parts))))

    payloads = {chunk.kind: chunk.payload(data) for chunk in others}
    metadata = png_metadata.read(data, others)
    codes = payloads.get(b"cICP", b"")
    cicp = (codes[0], codes[1]) if len(codes) == 4 else None
    decoding = file.decoding(
        extra_cost=len(data),
        orientation=metadata.exif.orientation,
        icc=b"" if cicp else _profile(payloads, grey=colour.space_of(file.mode) == b"GRAY"),
        cicp=cicp,
    )
    return PhotoHeader(Format.PNG, decoding.size, metadata, (decoding,))


def _profile(payloads: dict[bytes, bytes], *, grey: bool) -> bytes:
    if b"iCCP" in payloads:
        return png.inflate(payloads[b"iCCP"].partition(b"\0")[2][1:])
    if b"sRGB" in payloads:
        return b""
    # Most programs write a gamma of 2.2 and sRGB's primaries to mean sRGB.
    with suppress(struct.error, ZeroDivisionError):
        gamma = 1e5 / struct.unpack(">I", payloads[b"gAMA"])[0] if b"gAMA" in payloads else 2.2
        primaries = colour.SRGB_PRIMARIES
        if b"cHRM" in payloads:
            primaries = tuple(value / 1e5 for value in struct.unpack(">8I", payloads[b"cHRM"]))
        apart = max(abs(a - b) for a, b in zip(primaries, colour.SRGB_PRIMARIES, strict=True))
        if abs(gamma - 2.2) > 0.05 or apart > 0.005:
            return icc.build("PNG gamma and primaries", None if grey else primaries, gamma)
    return b""
