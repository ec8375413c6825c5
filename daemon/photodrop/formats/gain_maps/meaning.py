"""Chooses among the descriptions that one gain map can have."""

from photodrop.formats.gain_maps import apple
from photodrop.formats.gain_maps.gain import Meaning, from_iso, from_xmp
from photodrop.formats.metadata import Exif


def meaning_of(iso: bytes, map_xmp: bytes, photo_exif: Exif) -> Meaning | None:
    """Apple's own comes first, so that old and new iPhones' maps are read alike."""
    if apples := apple.meaning_of(map_xmp, photo_exif):
        return apples
    gain = from_iso(iso) or from_xmp(map_xmp)
    return Meaning(gain) if gain else None
