"""Brings the tones of a developed RAW close to those of the camera's own picture.

Small copies of the two are compared cell by cell. The answer is a curve, a mix of the channels and
a curve for each channel, all of which leave black and white as they are. It needs numpy, which
comes with the extra `raw`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

Levels = NDArray[np.float64]

_GRID = 32, 32  # coarse enough that the camera's correction of its lens moves little between cells
_ZOOMS = 0, 0.015, 0.03, 0.05  # the shares of each edge that such a correction may have cut off
_BLACK_BAR = 10  # the brightest level that a JPEG's black bar decodes to
_LEAST_LIKENESS = 0.7  # a correlation of the two pictures' edges
_GREY_SLACK = 2  # levels by which the channels of a black-and-white JPEG may differ
_LEAST_COLOUR = 0.4  # of the developed picture's; a preview with less may be toned
_ONE_HUE = 0.95  # 1 if every cell leans from grey in the same direction
_KEPT_SHARE = 0.85  # of the cells; the others are taken for clipped, shifted or damaged
_MOST_ERROR = 24  # levels, in the cells that are kept
_FLATTEST = 8  # the most levels that a curve may merge into one
_ROUNDS = 4  # the mix and the curves after it are each fitted to suit the other
_CAUTION = 3.0  # levels; colours that vary by less than this say little about the mix
_LEVELS = np.arange(256.0)


class ToneMatch(NamedTuple):
    brightening: Levels  # a curve for all three channels
    mix: Levels  # a row for each channel
    curves: Levels  # one for each channel

    def apply(self, image: Image.Image) -> Image.Image:
        matrix = tuple(float(share) for row in self.mix for share in (*row, 0))
        mixed = image.point(_table(self.brightening) * 3).convert("RGB", matrix)
        return mixed.point(_table(self.curves))


def match(developed: Image.Image, preview: Image.Image) -> ToneMatch | None:
    """Both are small, upright and in sRGB. None unless they are one picture, in colour."""
    # A preview of another shape than the sensor's shows its middle.
    pairs = [
        (_cells(ImageOps.fit(developed, framed.size, bleed=zoom)), _cells(framed))
        for framed in _framings(preview)
        for zoom in _ZOOMS
    ]
    ours, theirs = max(pairs, key=lambda pair: _likeness(*pair))
    if _likeness(ours, theirs) < _LEAST_LIKENESS:
        return None
    ours, theirs = ours.reshape(-1, 3), theirs.reshape(-1, 3)
    if _is_grey(theirs) or _is_toned(theirs, ours):
        return None
    errors = _errors(_fitted(ours, theirs), ours, theirs)
    kept = errors <= np.quantile(errors, _KEPT_SHARE)
    fitted = _fitted(ours[kept], theirs[kept])
    errors = _errors(fitted, ours, theirs)
    is_closer = errors.mean() < np.abs(ours - theirs).max(axis=1).mean()
    return fitted if is_closer and np.quantile(errors, _KEPT_SHARE) <= _MOST_ERROR else None


def _framings(preview: Image.Image) -> Iterator[Image.Image]:
    """The preview, and the same without black bars. A night's sky can look like one."""
    yield preview
    if lit := preview.convert("L").point(lambda level: level > _BLACK_BAR).getbbox():
        across, down = min(lit[0], preview.width - lit[2]), min(lit[1], preview.height - lit[3])
        yield preview.crop((across, down, preview.width - across, preview.height - down))


def _cells(image: Image.Image) -> Levels:
    return np.asarray(image.resize(_GRID, Image.Resampling.BOX), dtype=np.float64)


def _likeness(ours: Levels, theirs: Levels) -> float:
    """Near 1 if the two have the same edges in the same places, whatever their tones."""
    a, b = (_edges(np.sqrt(cells.sum(axis=2))) for cells in (ours, theirs))
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))


def _edges(brightness: Levels) -> Levels:
    return np.concatenate([np.diff(brightness, axis=axis).ravel() for axis in (0, 1)])


def _is_grey(cells: Levels) -> bool:
    return bool(np.quantile(np.ptp(cells, axis=1), 0.99) < _GREY_SLACK)


def _is_toned(cells: Levels, ours: Levels) -> bool:
    """Whether they have one hue, as in sepia, where the developed picture has more colours."""
    tints = cells - cells.mean(axis=1, keepdims=True)
    agreement = np.linalg.norm(tints.mean(axis=0)) / np.linalg.norm(tints, axis=1).mean()
    has_less_colour = _colourfulness(cells) < _LEAST_COLOUR * _colourfulness(ours)
    return bool(agreement > _ONE_HUE) and has_less_colour


def _colourfulness(cells: Levels) -> float:
    """How far the colours are from being set by brightness alone."""
    powers = np.vander(cells.mean(axis=1) / 255, 7)
    return float(np.std(cells - powers @ np.linalg.lstsq(powers, cells, rcond=None)[0]))


def _fitted(ours: Levels, theirs: Levels) -> ToneMatch:
    brightening = _curve(ours.max(axis=1), theirs.max(axis=1))
    bright = np.interp(ours, _LEVELS, brightening)
    # Only differences between channels are mixed in, so that the mix leaves grey as it is.
    differences = np.array([[1.0, -1, 0], [0, -1, 1]])
    colour = bright @ differences.T
    spread = colour.T @ colour + len(colour) * _CAUTION**2 * np.eye(2)
    wanted = theirs
    for _ in range(_ROUNDS):
        mix = np.eye(3) + np.linalg.solve(spread, colour.T @ (wanted - bright)).T @ differences
        mixed = np.clip(bright @ mix.T, 0, 255)
        curves = np.stack([_curve(mixed[:, n], theirs[:, n]) for n in range(3)])
        wanted = np.stack([np.interp(theirs[:, n], curves[n], _LEVELS) for n in range(3)], axis=1)
    return ToneMatch(brightening, mix, curves)


def _curve(ours: Levels, theirs: Levels) -> Levels:
    """A smooth rising curve that gives our levels the spread of theirs."""
    shares = np.linspace(0.02, 0.98, 25)
    before, after = np.quantile(ours, shares), np.quantile(theirs, shares)
    inside = (before > 1) & (before < 254)
    curve = np.interp(_LEVELS, [0, *before[inside], 255], [0, *after[inside], 255])
    # With no flat stretch, detail survives where the preview is clipped.
    least = _LEVELS / _FLATTEST
    rise = np.clip(np.maximum.accumulate(curve - least), 0, 255 - least[-1])
    padded = np.pad(rise + least, 4, "reflect", reflect_type="odd")
    return np.convolve(padded, np.full(9, 1 / 9), "valid").astype(np.float64)


def _errors(fitted: ToneMatch, ours: Levels, theirs: Levels) -> Levels:
    row = Image.fromarray(ours.astype(np.uint8)[np.newaxis])
    errors: Levels = np.abs(np.asarray(fitted.apply(row))[0] - theirs).max(axis=1)
    return errors


def _table(curves: Levels) -> list[int]:
    return [round(float(level)) for level in curves.ravel()]
