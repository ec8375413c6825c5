"""Tells an edit from silent damage, by an original's hash and what was recorded of it."""

from enum import StrEnum
from typing import NamedTuple

from photodrop.model.history import Filing
from photodrop.model.photo import Photo, Signature


class Condition(StrEnum):
    SOUND = "sound"
    NEW = "new"  # it had no hash to be compared with, and has one now
    EDITED = "edited"  # its size or its mtime has changed with its content
    DAMAGED = "damaged"  # only its content has
    UNREADABLE = "unreadable"
    MISSING = "missing"
    SKIPPED = "skipped"  # it is being written, or its source is offline


class Verified(NamedTuple):
    path: str
    condition: Condition
    detail: str | None = None
    good_copies: tuple[str, ...] = ()


def judge(
    photo: Photo, filing: Filing | None, signature: Signature, digest: bytes
) -> tuple[Condition, bytes]:
    """Gives the hash that the file should have, too. `filing` is the history's last of its path.

    The history goes first, as it outlives a catalog that was rebuilt from the damaged file.
    """
    if filing and not any(filing.digest):  # as for a sidecar that was only ever refiled
        filing = None
    if filing and (filing.size, filing.mtime) == signature[:2]:
        wanted = filing.digest
    elif photo.trusted and (photo.is_damaged or photo.signature[:2] == signature[:2]):
        wanted = photo.trusted
    else:
        was_recorded = photo.trusted or (filing and filing.digest)
        if not was_recorded:
            return Condition.NEW, digest
        return Condition.SOUND if digest == was_recorded else Condition.EDITED, digest
    if digest != wanted:
        return Condition.DAMAGED, wanted
    return Condition.EDITED if filing and filing.digest != digest else Condition.SOUND, digest
