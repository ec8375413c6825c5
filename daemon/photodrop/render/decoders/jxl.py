"""JPEG XL, through libjxl, which makes the file's turn itself."""

from contextlib import suppress
from dataclasses import replace

from photodrop.formats import jxl
from photodrop.formats.metadata import Exif, Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders import jpeg
from photodrop.render.errors import CutPicture, MissingExtra
from photodrop.render.photo import Decoding, Packed, PhotoHeader, Pixels, decoder_errors, turned
from photodrop.render.plan import installed_extras
from photodrop.render.turning import unless_exifs

_MOST_INFLATED = 4 << 20


def read(data: bytes) -> PhotoHeader:
    if "jxl" not in installed_extras():
        raise MissingExtra("jxl", "a JPEG XL")
    header = jxl.header(data)
    if header is None:
        raise CutPicture("the JPEG XL file ends before its picture does")
    size = turned(header.size, header.orientation)
    exif, xmp = (jxl.payload(data, kind, _inflate) for kind in (b"Exif", b"xml "))
    metadata = Metadata(Exif.in_block(exif), xmp)

    def run() -> Pixels:
        from pillow_jxl import Decoder

        with decoder_errors(Format.JXL, lambda: jxl.is_cut(data)):
            was_jpeg, info, decoded, icc, _ = Decoder(num_threads=0)(data)
        if was_jpeg:  # a JPEG that was packed without loss comes back as itself
            original = jpeg.read(bytes(decoded))
            pixels = original.decodings[-1].run()
            return replace(pixels, orientation=header.orientation, metadata=original.metadata)
        mode = "F" if info.mode[0] == "F" else info.mode
        if mode == "LA" and len(decoded) == 4 * info.width * info.height:
            decoded = decoded[1::2]  # it calls 16-bit samples LA too: keep their high bytes
        stride = len(decoded) // info.height
        packed = Packed(mode, (info.width, info.height), memoryview(decoded), stride)
        return Pixels(packed, icc=bytes(icc or b""), levels=(0, 1 if mode == "F" else 65535))

    # libjxl works in 32 bits a sample, and in its lossless mode on the whole picture at once.
    cost = 4 * len(data) + (30 if header.plain else 64) * size[0] * size[1]
    turn = unless_exifs(header.orientation, metadata)
    return PhotoHeader(Format.JXL, size, metadata, (Decoding(size, cost, run),), orientation=turn)


def _inflate(compressed: bytes) -> bytes:
    """Empty if it is damaged or too long. An extra that 0.1.0 installed has no Brotli."""
    with suppress(ImportError):
        import brotli

        with suppress(brotli.error):
            decoder = brotli.Decompressor()
            inflated: bytes = decoder.process(compressed, output_buffer_limit=_MOST_INFLATED)
            return inflated if decoder.is_finished() and len(inflated) <= _MOST_INFLATED else b""
    return b""
