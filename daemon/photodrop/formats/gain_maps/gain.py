"""What a gain map's levels mean, as ISO 21496-1 and Adobe's XMP, which Ultra HDR uses, state it."""

import struct
from typing import NamedTuple

from photodrop.formats import xmp
from photodrop.formats.metadata import Metadata

ISO_VERSIONS = bytes(4)  # the one that a reader needs, and the writer's
XMP_VERSION = {"hdrgm:Version": "1.0"}

_HAS_THREE_CHANNELS, _USES_BASE_COLOURS = 0x80, 0x40
# Drafts of the standard had these two flags, and libultrahdr writes them.
_IS_BACKWARD, _HAS_ONE_DENOMINATOR = 0x04, 0x08
_DENOMINATOR = 1_000_000
_MOST_STOPS = 32
# In the order of `GainChannel`, each with its default.
_XMP_CHANNEL = {
    "hdrgm:GainMapMin": "0",
    "hdrgm:GainMapMax": "",
    "hdrgm:Gamma": "1",
    "hdrgm:OffsetSDR": "0.015625",
    "hdrgm:OffsetHDR": "0.015625",
}


class GainChannel(NamedTuple):
    """In linear light, HDR = (SDR + sdr_offset) * 2 ** stops - hdr_offset."""

    least: float  # the stops of level 0
    most: float  # the stops of level 255
    gamma: float = 1
    sdr_offset: float = 0
    hdr_offset: float = 0

    def stops_at(self, level: int) -> float:
        return float(self.least + (self.most - self.least) * (level / 255) ** (1 / self.gamma))

    def level_for(self, stops: float) -> int:
        """The nearest that there is."""
        share = (stops - self.least) / (self.most - self.least or 1)
        return round(255 * float(min(1, max(0, share)) ** self.gamma))


class Gain(NamedTuple):
    channels: tuple[GainChannel, ...]  # one for all colours, or red, green and blue
    # How many stops a screen has to show above white for the map to start to apply, and in full.
    least_headroom: float
    full_headroom: float

    def as_iso(self) -> bytes:
        flags = _USES_BASE_COLOURS | (_HAS_THREE_CHANNELS if len(self.channels) == 3 else 0)
        numbers = [self.least_headroom, self.full_headroom, *(n for c in self.channels for n in c)]
        fractions = (struct.pack(">iI", round(n * _DENOMINATOR), _DENOMINATOR) for n in numbers)
        return b"".join([ISO_VERSIONS, bytes([flags]), *fractions])

    def as_xmp(self) -> bytes:
        properties = XMP_VERSION | {
            "hdrgm:HDRCapacityMin": f"{self.least_headroom:.6f}",
            "hdrgm:HDRCapacityMax": f"{self.full_headroom:.6f}",
            "hdrgm:BaseRenditionIsHDR": "False",
        }
        for name, *numbers in zip(_XMP_CHANNEL, *self.channels, strict=True):
            texts = [f"{number:.6f}" for number in numbers]
            properties[name] = texts[0] if len(set(texts)) == 1 else xmp.sequence(texts)
        return xmp.packet(properties)


class Meaning(NamedTuple):
    gain: Gain
    levels: bytes = b""  # if the map's levels are on another scale than `gain`'s, what each becomes


class StoredMap(NamedTuple):
    """A photo's gain map. It lies as the photo's stored pixels do, before any turn."""

    file: bytes  # a JPEG, HEIF or AVIF of the map alone
    meaning: Meaning


def from_iso(data: bytes) -> Gain | None:
    if len(data) < 5 or data[:2] != ISO_VERSIONS[:2] or data[4] & _IS_BACKWARD:
        return None
    count = 2 + 5 * (3 if data[4] & _HAS_THREE_CHANNELS else 1)
    signs = ("II" + "iiIii" * 3)[:count]  # the headrooms and gamma have none
    try:
        if data[4] & _HAS_ONE_DENOMINATOR:
            below, *above = struct.unpack_from(f">I{signs}", data, 5)
            numbers = [each / below for each in above]
        else:
            pairs = struct.unpack_from(f">{'I'.join(signs)}I", data, 5)
            numbers = [pairs[at] / pairs[at + 1] for at in range(0, len(pairs), 2)]
    except (struct.error, ZeroDivisionError):
        return None
    channels = [GainChannel(*numbers[at : at + 5]) for at in range(2, count, 5)]
    return if_usable(channels, numbers[0], numbers[1])


def from_xmp(packet: bytes) -> Gain | None:
    described = Metadata(xmp=packet)
    is_backward = described.xmp_text("hdrgm:BaseRenditionIsHDR").lower() == "true"
    if is_backward or not described.xmp_text("hdrgm:Version").startswith("1"):
        return None
    listed = [described.xmp_texts(name) or [default] for name, default in _XMP_CHANNEL.items()]
    if any(len(texts) not in (1, 3) for texts in listed):
        return None
    try:
        channels = [
            GainChannel(*(float(texts[n % len(texts)]) for texts in listed)) for n in range(3)
        ]
        least = float(described.xmp_text("hdrgm:HDRCapacityMin") or 0)
        full = float(described.xmp_text("hdrgm:HDRCapacityMax") or max(c.most for c in channels))
    except ValueError:
        return None
    return if_usable(channels, least, full)


def if_usable(
    channels: list[GainChannel], least_headroom: float, full_headroom: float
) -> Gain | None:
    """None for numbers that make no sense, and for a map that leads from HDR down to SDR."""
    is_sound = all(
        -_MOST_STOPS <= each.least <= each.most <= _MOST_STOPS
        and 0.01 <= each.gamma <= 100
        and 0 <= each.sdr_offset <= 1
        and 0 <= each.hdr_offset <= 1
        for each in channels
    )
    if not (is_sound and 0 <= least_headroom < full_headroom - 1 / _DENOMINATOR < _MOST_STOPS):
        return None
    distinct = channels[:1] if len(set(channels)) == 1 else channels
    return Gain(tuple(distinct), least_headroom, full_headroom)
