"""What the formats that Pillow's plugins decode have in common.

The plugins' classes are used directly, not through `Image.open`: no other decoder is ever tried,
and the plan's pixel limit applies instead of Pillow's.
"""

from collections.abc import Callable

from PIL import Image, ImageFile

from photodrop.formats.sniff import Format
from photodrop.render.photo import Decoding, Pixels, decoder_errors, turned


class Plugin:
    """Opens a file for its header, and anew to decode it, so that only `Pixels` hold pixels."""

    def __init__(
        self,
        kind: Format,
        open_file: Callable[[], ImageFile.ImageFile],
        is_cut: Callable[[], bool] = lambda: False,
    ) -> None:
        self._kind, self._open_file, self._is_cut = kind, open_file, is_cut
        with decoder_errors(kind, is_cut):
            header = open_file()
        self.mode, self.size, self.info = header.mode, header.size, header.info
        self.area = header.width * header.height

    def decoding(
        self,
        *,
        extra_cost: int = 0,
        orientation: int = 1,
        icc: bytes = b"",
        cicp: tuple[int, int] | None = None,
    ) -> Decoding:
        def run() -> Pixels:
            with decoder_errors(self._kind, self._is_cut):
                image = self._open_file()
                if self._kind is Format.TIFF:  # whose plugin would apply Pillow's limit here
                    image.im = Image.new(image.mode, image.size, None).im
                image.load()
            return Pixels(image, orientation, icc, cicp)

        depth = 1 if self.mode in ("1", "L", "P") else 2 if self.mode.startswith("I;16") else 4
        return Decoding(turned(self.size, orientation), depth * self.area + extra_cost, run)
