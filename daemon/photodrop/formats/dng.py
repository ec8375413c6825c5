"""Reads which pictures a DNG holds, and how much of the sensor's is the photo."""

from typing import NamedTuple

from photodrop.formats import tiff
from photodrop.formats.tiff import Directory

Window = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the whole
WHOLE_WINDOW: Window = 0, 0, 1, 1
UNCOMPRESSED, JPEG_XL = 1, 52546
PREVIEW_COLOUR_SPACE, JPEG_TABLES = 50970, 347

_VERSION, _SCALE, _CROP_ORIGIN, _CROP_SIZE = 50706, 50718, 50719, 50720
_ACTIVE_AREA, _USER_CROP = 50829, 51125
_PREVIEW_TYPES = 1, 0x10001  # the others are masks, depth maps and sensor data
_PREVIEW_PHOTOMETRICS = 1, 2, 6  # grey, RGB and YCbCr


class Dng(NamedTuple):
    sensor: Directory
    previews: list[Directory]

    @property
    def is_jpeg_xl(self) -> bool:
        return self.sensor.number(tiff.COMPRESSION) == JPEG_XL

    @property
    def size(self) -> tuple[int, int]:
        """Of the part of the sensor that sees light, in square pixels."""
        width, height = self._active_size
        across, down = self._reals(_SCALE, 2) or (1, 1)
        aspect = across / down if across > 0 and down > 0 else 1
        return round(width * max(1, aspect)), round(height / min(1, aspect))

    @property
    def crops(self) -> tuple[Window, Window]:
        """The camera's crop, and within it the one that the user chose. Each may be the whole."""
        default = self._default_crop
        top, left, bottom, right = self._reals(_USER_CROP, 4) or WHOLE_WINDOW
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            return default, default
        x, y, width, height = *default[:2], default[2] - default[0], default[3] - default[1]
        return default, (x + left * width, y + top * height, x + right * width, y + bottom * height)

    @property
    def _default_crop(self) -> Window:
        width, height = self._active_size
        left, top = self._reals(_CROP_ORIGIN, 2) or (0, 0)
        across, down = self._reals(_CROP_SIZE, 2) or (width, height)
        if not (0 <= left < left + across <= width and 0 <= top < top + down <= height):
            return WHOLE_WINDOW
        return left / width, top / height, (left + across) / width, (top + down) / height

    @property
    def _active_size(self) -> tuple[float, float]:
        if area := self._reals(_ACTIVE_AREA, 4):
            top, left, bottom, right = area
            return right - left, bottom - top
        return self.sensor.number(tiff.WIDTH), self.sensor.number(tiff.HEIGHT)

    def _reals(self, tag: int, count: int) -> tuple[float, ...]:
        field = self.sensor.fields.get(tag)
        reals = field.first(count).reals if field else ()
        return reals if len(reals) == count else ()


def dng_of(data: bytes) -> Dng | None:
    """None for any other kind of file."""
    if _VERSION not in tiff.directory(data).fields:
        return None
    sensors, previews = [], []
    for page in tiff.directories(data):
        kind, photometric = page.number(tiff.SUBFILE_TYPE), page.number(tiff.PHOTOMETRIC)
        if kind == 0 and photometric in tiff.SENSOR_PHOTOMETRICS:
            sensors.append(page)
        elif kind in _PREVIEW_TYPES and photometric in _PREVIEW_PHOTOMETRICS:
            previews.append(page)
    return Dng(sensors[0], previews) if sensors else None
