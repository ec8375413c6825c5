"""Turns a photo as its XMP or its sidecar says. Decoders know only EXIF's and the container's turn.

Every orientation describes the stored pixels. So a later word replaces the turn that a decoder
makes, and is never added to it.
"""

from dataclasses import replace

from PIL import Image

from photodrop.formats.metadata import Metadata
from photodrop.formats.orientation import combined, undoing
from photodrop.render.photo import Decoding, PhotoHeader, Pixels, turned

TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def unless_exifs(orientation: int, metadata: Metadata) -> int | None:
    """For a format that gives 1 when it knows of no turn, which should not overrule XMP."""
    return None if orientation == metadata.exif.orientation else orientation


def corrected(photo: PhotoHeader, in_sidecar: int) -> PhotoHeader:
    made = photo.orientation or photo.metadata.exif.orientation
    wanted = _wanted(photo, in_sidecar)
    if wanted == made:
        return photo
    further = combined(undoing(made), wanted)
    return replace(
        photo,
        size=turned(photo.size, further),
        decodings=tuple(_turned_further(each, further) for each in photo.decodings),
        as_jpeg=lambda: None,
        orientation=wanted,
    )


def _wanted(photo: PhotoHeader, in_sidecar: int) -> int:
    in_file = photo.metadata.orientation
    # Programs copy the file's tags into a new sidecar. Such a copy corrects nothing, and must not
    # undo a turn that only a HEIF's container or a RAW's maker note holds.
    if in_sidecar and in_sidecar != in_file:
        return in_sidecar
    return photo.orientation or in_file


def _turned_further(decoding: Decoding, further: int) -> Decoding:
    def run() -> Pixels:
        pixels = decoding.run()
        return replace(pixels, orientation=combined(pixels.orientation, further))

    return replace(decoding, size=turned(decoding.size, further), run=run)
