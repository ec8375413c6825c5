"""Windows bitmaps."""

from io import BytesIO

from PIL.BmpImagePlugin import BmpImageFile

from photodrop.formats.metadata import Metadata
from photodrop.formats.sniff import Format
from photodrop.render.decoders.pillow import decoding_of
from photodrop.render.photo import Photo, decoder_errors


def read(data: bytes) -> Photo:
    def is_cut() -> bool:
        return int.from_bytes(data[2:6], "little") > len(data)

    with decoder_errors(Format.BMP, is_cut):
        image = BmpImageFile(BytesIO(data))
    run_lengths = 3 * image.width * image.height if image.info["compression"] in (1, 2) else 0
    decoding = decoding_of(Format.BMP, image, extra_cost=run_lengths, is_cut=is_cut)
    return Photo(Format.BMP, decoding.size, Metadata(), (decoding,))
