"""Finds the profile that describes a picture, and converts those that viewers cannot show."""

from collections.abc import Callable
from functools import lru_cache
from io import BytesIO
from math import exp
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image, ImageChops

from photodrop.formats import icc
from photodrop.formats.metadata import Exif
from photodrop.render.photo import Pixels
from photodrop.render.planar import Planar, as_image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_D65 = 0.3127, 0.3290
SRGB_PRIMARIES: icc.Primaries = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_ADOBE_PRIMARIES = (*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
_PROPHOTO_PRIMARIES = 0.3457, 0.3585, 0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001
SRGB_CODES = 1, 13  # as H.273 names its primaries and its transfer function
_P3 = 0.680, 0.320, 0.265, 0.690, 0.150, 0.060
# By H.273 code. The rest are sRGB's, or so close that cameras name them when they mean it.
_PRIMARIES = {
    9: ("BT.2020", (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046)),
    11: ("DCI-P3", (0.314, 0.351, *_P3)),
    12: ("Display P3", (*_D65, *_P3)),
}
HDR_TRANSFERS = _PQ, _HLG = 16, 18
_WHITE_NITS, _PEAK_NITS = 203, 1000  # BT.2408's diffuse white, on its reference display
_KNEE = 0.5  # of diffuse white: brighter light is compressed
_LARGEST_KEPT = 64_000  # a larger profile would outweigh a thumbnail


class Profile(NamedTuple):
    space: bytes  # of the decoded pixels, as ICC names it
    data: bytes  # empty for sRGB, and for CMYK or Lab that nothing describes
    hdr: bool = False


SRGB = Profile(b"RGB ", b"")


def space_of(mode: str) -> bytes:
    if mode in ("CMYK", "LAB"):
        return b"CMYK" if mode == "CMYK" else b"Lab "
    return b"RGB " if mode[0] in "RPY" else b"GRAY"


def profile_of(pixels: Pixels, exif: Exif) -> Profile:
    space = space_of(pixels.image.mode)
    embedded = icc.usable(pixels.icc, space)
    if space in (b"CMYK", b"Lab "):
        return Profile(space, embedded)
    # A profile can only approximate HDR, so the codes win there. It may carry them itself.
    for codes in (pixels.cicp, tuple(icc.tags(pixels.icc).get(b"cicp", b"")[8:10])):
        if codes and codes[-1] in HDR_TRANSFERS:
            return hdr_profile(codes[0], codes[-1], space)
    if embedded:
        return Profile(space, embedded)
    if pixels.cicp and pixels.cicp[0] != 2:  # 2 is "unspecified"
        return Profile(space, _from_codes(*pixels.cicp, space))
    if exif.says_adobe_rgb and space == b"RGB ":
        return Profile(space, adobe_rgb())
    return Profile(space, b"")


def adobe_rgb() -> bytes:
    return icc.build("Compatible with Adobe RGB", _ADOBE_PRIMARIES, 563 / 256)


def prophoto_rgb() -> bytes:
    return icc.build("Compatible with ProPhoto RGB", _PROPHOTO_PRIMARIES, 1.8)


def hdr_profile(primaries: int, transfer: int, space: bytes = b"RGB ") -> Profile:
    """Converting from it to sRGB is the tone mapping."""
    return Profile(space, _from_codes(primaries, transfer, space), hdr=True)


def for_display(
    image: Image.Image | Planar, profile: Profile
) -> tuple[Image.Image | Planar, bytes]:
    """The picture in a form that every output format can hold, and the profile to go with it."""
    if profile.space == b"RGB " and not profile.hdr and len(profile.data) <= _LARGEST_KEPT:
        return image, profile.data
    return to_srgb(as_image(image), profile), b""


def to_srgb(image: Image.Image, profile: Profile) -> Image.Image:
    transform = None if is_srgb(profile) else _transform(profile)
    if transform is None:
        return image.convert("RGB") if image.mode == "CMYK" else image
    if image.mode == "RGBa":
        straight = image.convert("RGBA")
        converted = to_srgb(straight.convert("RGB"), profile)
        converted.putalpha(straight.getchannel("A"))
        return converted.convert("RGBa")
    if profile.space == b"GRAY":
        levels = transform.apply(Image.frombytes("L", (256, 1), bytes(range(256))))
        return image.point(list(levels.getchannel("G").tobytes()) * len(image.getbands()))
    if profile.space == b"Lab ":
        image = Image.merge("LAB", image.split())
    return transform.apply(image.convert("RGB") if image.mode == "L" else image)


def from_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Unchanged if there is no profile, or none that colours can be converted to."""
    if not profile:
        return image
    from PIL import ImageCms

    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(srgb, BytesIO(profile), "RGB", "RGB").apply(image)
    except ImageCms.PyCMSError:
        return image


@lru_cache(maxsize=4)
def is_srgb(profile: Profile) -> bool:
    """Whether converting would change nothing. sRGB profiles come under many names."""
    if profile.space in (b"CMYK", b"Lab "):
        return False
    if not profile.data or not (transform := _transform(profile)):
        return True
    levels = range(0, 256, 51)
    colours = bytes(level for r in levels for g in levels for b in levels for level in (r, g, b))
    probe = Image.frombytes("RGB", (len(colours) // 3, 1), colours).convert(transform.input_mode)
    return max(ImageChops.difference(transform.apply(probe), probe.convert("RGB")).tobytes()) <= 2


@lru_cache(maxsize=4)
def _transform(profile: Profile) -> "ImageCmsTransform | None":
    """None if there is no profile, or none that works: viewers ignore those too."""
    mode = {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK", b"Lab ": "LAB"}[profile.space]
    if not profile.data and mode != "LAB":
        return None
    from PIL import ImageCms

    try:
        source = ImageCms.createProfile("LAB") if mode == "LAB" else BytesIO(profile.data)
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None


@lru_cache(maxsize=8)
def _from_codes(primaries_code: int, transfer_code: int, space: bytes) -> bytes:
    if primaries_code not in _PRIMARIES and transfer_code not in _CURVES:
        return b""
    name, primaries = _PRIMARIES.get(primaries_code, ("BT.709", SRGB_PRIMARIES))
    curve = _CURVES.get(transfer_code, _srgb_light)
    return icc.build(f"{name} primaries", primaries if space == b"RGB " else None, curve)


def _srgb_light(level: float) -> float:
    return level / 12.92 if level <= 0.04045 else float(((level + 0.055) / 1.055) ** 2.4)


def _pq_nits(level: float) -> float:
    power = level ** (32 / 2523)
    ratio = max(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)
    return float(10_000 * ratio ** (8192 / 1305))


def _hlg_nits(level: float) -> float:
    bright = (exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return float(_PEAK_NITS * (level**2 / 3 if level <= 0.5 else bright) ** 1.2)


def _tone_mapped(nits: Callable[[float], float]) -> icc.Curve:
    """Leaves shadows and mid-tones alone, and rolls highlights off to reach white at the peak."""
    room = 1 - _KNEE
    peak = (_PEAK_NITS / _WHITE_NITS - _KNEE) / room

    def curve(level: float) -> float:
        light = nits(level) / _WHITE_NITS
        over = (light - _KNEE) / room
        return (
            light if over <= 0 else min(1, _KNEE + room * over * (1 + over / peak**2) / (1 + over))
        )

    return curve


# By H.273 code. The television curves are not here: stills that name them are shown as sRGB.
_CURVES: dict[int, icc.Curve] = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_CURVES |= {_PQ: _tone_mapped(_pq_nits), _HLG: _tone_mapped(_hlg_nits)}
