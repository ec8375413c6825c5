"""Shrinks the pictures of an export until the whole fits a size."""

import math
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from photodrop.cli.text import size_of
from photodrop.formats.sniff import Format, sniff
from photodrop.model.export import LEFT_OUT
from photodrop.render.plan import OutputFormat
from photodrop.store.errors import Unavailable

_FORMATS: dict[Format | None, OutputFormat] = {
    Format.JPEG: "jpeg",
    Format.WEBP: "webp",
    Format.AVIF: "avif",
}
_LARGEST_EDGE = 65_500
_CLOSE_ENOUGH = 0.03  # between an edge that fits and one that does not
_AT_A_TIME = 16


def fit(file: Path, most_bytes: int, least_edge: int) -> int:
    """Replaces the zip, and gives its pictures' longest edge. Raises `Unavailable` if none fits.

    They are made from the export's own pictures, so a watermark and credits stay on them.
    """
    trial, best = file.with_name("trial"), file.with_name("best")
    edge, fits, too_large = least_edge, 0, math.inf
    while True:
        largest = _shrink_all(file, trial, edge)
        if (size := trial.stat().st_size) <= most_bytes:
            trial.replace(best)
            fits = min(edge, largest)
            too_large = too_large if largest >= edge else fits  # none was as large as that
        elif fits:
            too_large = edge
        else:
            raise Unavailable(
                f"no size fits in {size_of(most_bytes)}: at {edge} pixels the export takes "
                f"{size_of(size)}; choose fewer photos"
            )
        if too_large <= fits * (1 + _CLOSE_ENOUGH):
            best.replace(file)
            return fits
        # A picture's bytes go roughly by its area.
        guess = edge * math.sqrt(most_bytes / size)
        edge = round(
            min(max(guess, fits * (1 + _CLOSE_ENOUGH)), (fits + too_large) / 2, _LARGEST_EDGE)
        )
        if edge <= fits:
            too_large = fits


def _shrink_all(file: Path, result: Path, edge: int) -> int:
    """Gives the longest edge that a picture has in the end."""
    largest = 0
    with (
        zipfile.ZipFile(file) as archive,
        zipfile.ZipFile(result, "w") as smaller,
        ThreadPoolExecutor() as threads,
    ):
        entries = archive.infolist()
        for start in range(0, len(entries), _AT_A_TIME):
            some = entries[start : start + _AT_A_TIME]
            for entry, (data, size) in zip(
                some, threads.map(partial(_shrunk, archive, edge), some), strict=True
            ):
                copy = zipfile.ZipInfo(entry.filename, entry.date_time)
                copy.external_attr, largest = entry.external_attr, max(largest, size)
                smaller.writestr(copy, data)
    return largest


def _shrunk(archive: zipfile.ZipFile, edge: int, entry: zipfile.ZipInfo) -> tuple[bytes, int]:
    from photodrop.render.resize import resize

    if entry.filename == LEFT_OUT:
        return archive.read(entry), 0
    if entry.filename.lower().endswith(".mp4"):
        raise Unavailable("the export is too large, and --max-size can shrink only pictures")
    data = archive.read(entry)
    small = resize(data, edge, format=_FORMATS[sniff(data)], metadata="credits")
    return small.data, max(small.size)
