"""What the formats that Pillow's plugins decode have in common.

The plugins' classes are used directly, not through `Image.open`: no other decoder is ever tried,
and the plan's pixel limit applies instead of Pillow's.
"""

from collections.abc import Callable

from PIL import Image, ImageFile

from photodrop.formats.sniff import Format
from photodrop.render.photo import Decoding, Pixels, decoder_errors, turned


def pixel_bytes(image: Image.Image) -> int:
    width = 1 if image.mode in ("1", "L", "P") else 2 if image.mode.startswith("I;16") else 4
    return width * image.width * image.height


def decoding_of(
    kind: Format,
    image: ImageFile.ImageFile,
    *,
    extra_cost: int = 0,
    orientation: int = 1,
    icc: bytes = b"",
    cicp: tuple[int, int] | None = None,
    is_cut: Callable[[], bool] = lambda: False,
) -> Decoding:
    def run() -> Pixels:
        with decoder_errors(kind, is_cut):
            image.load()
        return Pixels(image, orientation, icc, cicp)

    return Decoding(turned(image.size, orientation), pixel_bytes(image) + extra_cost, run)
