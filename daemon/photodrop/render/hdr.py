"""Brings a photo's gain map to a rendition's size and turn, and attaches it.

Whatever is wrong with a map costs only the map: the rendition is then a plain JPEG.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import count
from math import ceil, prod
from typing import TYPE_CHECKING

from PIL import Image, ImageFilter

from photodrop.formats.gain_maps import in_jpeg
from photodrop.formats.gain_maps.gain import Gain, StoredMap
from photodrop.formats.sniff import Format
from photodrop.render import resample
from photodrop.render.decoders import read_header
from photodrop.render.errors import BadPicture, Declined
from photodrop.render.fast_paths import FastPath
from photodrop.render.layout import Step, lay_out
from photodrop.render.photo import Decoding, PhotoHeader, turned
from photodrop.render.plan import Geometry, Size
from photodrop.render.planar import as_image
from photodrop.render.shrink import shrink
from photodrop.render.turning import TRANSPOSITIONS

if TYPE_CHECKING:
    from photodrop.render.watermark import Stamp

# A map has half of its rendition's edges, but is not shrunk below this unless the rendition is.
_USUAL_EDGE = 1024
_MOST_BYTES_SHARE = 0.2  # of the rendition's own
_ALWAYS_ALLOWED_BYTES = 2000  # a JPEG's tables alone take some hundreds
# A map that takes more loses quality first and size second, which changes the brightness less.
_QUALITIES, _SMALLER_BY = (80, 55, 30), 0.75
_MOST_EXTRA_PIXELS = 4_000_000  # beyond the photo's own, which an editor may have shrunk alone
_SHAPES_DIFFER_BY = 0.02


@dataclass(frozen=True)
class MapPicture:
    """A gain map that is upright, and shows what its rendition shows."""

    image: Image.Image  # L or RGB
    gain: Gain

    def attached_to(
        self,
        picture: bytes,
        stamp: "Stamp | None",
        *,
        exif: bytes,
        properties: Mapping[str, str],
        icc: bytes,
    ) -> bytes:
        """`picture` is a JPEG with no metadata, and `stamp` the watermark that it has."""
        made = self._with_neutral_level() if stamp else self
        most_bytes = max(_ALWAYS_ALLOWED_BYTES, _MOST_BYTES_SHARE * len(picture))
        data = next(each for each in made._ever_smaller_jpegs(stamp) if len(each) <= most_bytes)
        return in_jpeg.write(picture, data, made.gain, exif=exif, properties=properties, icc=icc)

    def _ever_smaller_jpegs(self, stamp: "Stamp | None") -> Iterator[bytes]:
        for step in count():
            width, height = (ceil(edge * _SMALLER_BY**step) for edge in self.image.size)
            image = self.image.resize((width, height), Image.Resampling.BILINEAR)
            if stamp:
                self._make_neutral_under(stamp, image)
            image.info = {}  # Pillow would save some of it
            for quality in _QUALITIES:
                image.save(out := BytesIO(), "JPEG", quality=quality)
                yield out.getvalue()

    def _with_neutral_level(self) -> "MapPicture":
        """Some maps brighten everything, and so have no level that leaves a pixel as it is."""
        old = self.gain.channels
        new = tuple(each._replace(least=min(0, each.least), most=max(0, each.most)) for each in old)
        pairs = zip(old, new, strict=True)
        table = [after.level_for(before.stops_at(n)) for before, after in pairs for n in range(256)]
        image = self.image.point(table * (len(self.image.getbands()) // len(new)))
        return MapPicture(image, self.gain._replace(channels=new))

    def _make_neutral_under(self, stamp: "Stamp", image: Image.Image) -> None:
        """It reaches a pixel further than the watermark, as viewers blend a map's neighbours."""
        covered = stamp.covered().resize(image.size, Image.Resampling.BOX)
        area = covered.getbbox() or (0, 0, 0, 0)
        area = area[0] - 1, area[1] - 1, area[2] + 1, area[3] + 1
        mask = covered.crop(area).point(lambda level: min(255, 4 * level))
        neutral = [each.level_for(0) for each in self.gain.channels]
        bands = len(image.getbands())
        image.paste(tuple(neutral * 3)[:bands], area, mask.filter(ImageFilter.MaxFilter(3)))


@dataclass(frozen=True)
class MapSource:
    """A photo's gain map, of which only the header has been read."""

    stored: StoredMap
    header: PhotoHeader  # turned as the photo is

    @classmethod
    def of(cls, stored: StoredMap, photo: PhotoHeader) -> "MapSource | None":
        """None if it is damaged or oversized, or of another shape, as it is after a crop."""
        try:
            header = read_header(stored.file, photo.orientation or photo.metadata.exif.orientation)
        except BadPicture:
            return None
        is_oversized = prod(header.size) > prod(photo.size) + _MOST_EXTRA_PIXELS
        return (
            None if is_oversized or not _is_alike(header.size, photo.size) else cls(stored, header)
        )

    def steps_for(self, picture: Step, without: frozenset[FastPath]) -> tuple[Step, ...]:
        """The quickest way to a map for this picture, and the way that no decoder declines."""
        scale = max(0.5, min(1, _USUAL_EDGE / max(picture.size)))
        box = ceil(picture.size[0] * scale), ceil(picture.size[1] * scale)
        is_square = picture.size[0] == picture.size[1]
        lineage = (Geometry(box, is_square, panorama_scale=1, undershoot=0.25),)
        ways = without, without | {FastPath.TURBOJPEG, FastPath.FFMPEG}
        return tuple(dict.fromkeys(lay_out(self.header.without(each), lineage) for each in ways))

    def make(self, steps: tuple[Step, ...], without: frozenset[FastPath]) -> MapPicture | None:
        """None if it cannot be decoded."""
        for step in steps:
            assert isinstance(step.source, Decoding)
            with suppress(Declined, BadPicture):
                pixels = step.source.run()
                size = turned(step.size, pixels.orientation)
                image = as_image(shrink(pixels, size, resample.chosen(without), square=step.square))
                if pixels.orientation in TRANSPOSITIONS:
                    image = image.transpose(TRANSPOSITIONS[pixels.orientation])
                if image.mode in ("L", "RGB"):
                    return self._as_meant(image)
        return None

    def _as_meant(self, image: Image.Image) -> MapPicture:
        gain, levels = self.stored.meaning
        if len(gain.channels) == 3:
            image = image.convert("RGB")
        elif levels:
            image = image.convert("L").point(list(levels))
        elif self.header.format is not Format.JPEG and _is_grey(image):
            image = image.convert("L")  # a phone's video encoder stores grey as colour
        return MapPicture(image, gain)


def _is_alike(size: Size, photo: Size) -> bool:
    """Whether the shapes are the same, but for the rounding of the smaller one's edges."""
    scales = size[0] / photo[0], size[1] / photo[1]
    return max(scales) / min(scales) <= 1 + _SHAPES_DIFFER_BY + 2 / min(size)


def _is_grey(image: Image.Image) -> bool:
    sample = image.reduce(8).convert("YCbCr")
    return all(125 <= level <= 131 for band in sample.split()[1:] for level in {*band.tobytes()})
