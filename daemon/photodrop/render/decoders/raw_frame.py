"""Says which part of a RAW's sensor is the photo, and finds that part in a picture of it."""

from dataclasses import replace
from typing import NamedTuple

from photodrop.formats.dng import WHOLE_WINDOW, Window
from photodrop.render.photo import Pixels, turned
from photodrop.render.plan import Size

_SHAPE_SLACK = 0.02  # a preview leaves out the sensor's margins


class Framing(NamedTuple):
    """Where the photo lies in one picture, and the turn that makes that picture upright."""

    window: Window
    orientation: int

    def upright_size(self, size: Size) -> Size:
        return turned(_size_of(self.window, size), self.orientation)

    def applied(self, pixels: Pixels) -> Pixels:
        _, _, width, height = pixels.area or (0, 0, *pixels.image.size)
        across, down = _size_of(self.window, (width, height))
        left = max(0, min(round(self.window[0] * width), int(width - across)))
        top = max(0, min(round(self.window[1] * height), int(height - down)))
        area = left, top, min(width, left + across), min(height, top + down)
        return replace(pixels, orientation=self.orientation, area=area)


class SensorFrame(NamedTuple):
    sensor: Size  # as LibRaw develops it
    orientation: int
    crops: tuple[Window, ...] = ()  # each lies within the one before, and the last is the photo

    @property
    def photo(self) -> Window:
        return self.crops[-1] if self.crops else WHOLE_WINDOW

    @property
    def size(self) -> Size:
        """Of the photo, upright."""
        return turned(_size_of(self.photo, self.sensor), self.orientation)

    def in_developed(self, size: Size) -> Framing:
        return Framing(self._photo_in(WHOLE_WINDOW, size), self.orientation)

    def in_preview(self, size: Size) -> Framing | None:
        """A preview's shape tells which crop it shows. None if it has the shape of none."""
        lying = turned(self.size, self.orientation)
        is_whole = _has_shape(size, self.sensor)
        if _has_shape(size, self.size) and not _has_shape(size, lying) and not is_whole:
            return Framing(_middle(size, self.size), 1)  # the camera has turned it already
        for shown in reversed([WHOLE_WINDOW, *self.crops]):
            if _has_shape(size, _size_of(shown, self.sensor)):
                return Framing(self._photo_in(shown, size), self.orientation)
        return None

    def in_any_preview(self, size: Size) -> Framing:
        """For a preview that has to serve whatever its shape. It keeps its own margins."""
        framing = self.in_preview(size) or Framing(WHOLE_WINDOW, self.orientation)
        is_nearly_whole = max(framing.window[:2]) < _SHAPE_SLACK and (
            min(framing.window[2:]) > 1 - _SHAPE_SLACK
        )
        return framing._replace(window=WHOLE_WINDOW) if is_nearly_whole else framing

    def _photo_in(self, shown: Window, size: Size) -> Window:
        """In a picture of `size` that shows this part of the sensor, give or take its margins."""
        middle = _middle(size, _size_of(shown, self.sensor))

        def moved(edge: int) -> float:
            axis = edge % 2
            share = (self.photo[edge] - shown[axis]) / (shown[axis + 2] - shown[axis])
            return middle[axis] + share * (middle[axis + 2] - middle[axis])

        return moved(0), moved(1), moved(2), moved(3)


def _size_of(window: Window, size: tuple[float, float]) -> Size:
    left, top, right, bottom = window
    return max(1, round((right - left) * size[0])), max(1, round((bottom - top) * size[1]))


def _has_shape(size: Size, like: Size) -> bool:
    return abs(size[0] * like[1] / (size[1] * like[0]) - 1) <= _SHAPE_SLACK


def _middle(size: Size, like: Size) -> Window:
    """The largest part of a picture that has the other's shape."""
    wider = size[0] * like[1] / (size[1] * like[0])
    left, top = max(0, 1 - 1 / wider) / 2, max(0, 1 - wider) / 2
    return left, top, 1 - left, 1 - top
