"""One module a format. Each has `read(data) -> PhotoHeader`, and is imported when needed."""

from importlib import import_module

from photodrop.formats.sniff import Format, sniff
from photodrop.render.errors import BadPicture, NotAPicture
from photodrop.render.photo import PhotoHeader
from photodrop.render.turning import corrected


def read_header(data: bytes, orientation: int = 0) -> PhotoHeader:
    """`orientation` is the one that the photo's sidecar gives, if any."""
    found = sniff(data)
    if found is None:
        known = ", ".join(Format)
        raise NotAPicture(f"not a picture in any format that photodrop reads ({known})")
    photo: PhotoHeader = import_module(f"{__name__}.{found.name.lower()}").read(data)
    if min(photo.size) < 1:
        raise BadPicture(f"the {photo.format} file is damaged: its header describes no picture")
    return corrected(photo, orientation)
