"""What a look at a file's bytes can conclude."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

# Whether a JPEG or WebP file decodes to its last pixel without running out of data.
Decodes = Callable[[bytes], bool]


class Completeness(Enum):
    WHOLE = "whole"  # render it at once
    CUT = "cut"  # incomplete, however long it stays quiet
    UNSURE = "unsure"  # wait for a quiet period, then decode
    NO_END_MARKER = "no end marker"  # only a strict decoder can tell whether more is missing


@dataclass(frozen=True, slots=True)
class Ending:
    verdict: Completeness
    reason: str  # a fragment of a sentence, for a person


WHOLE = Ending(Completeness.WHOLE, "all of its picture data is there")


def cut(reason: str) -> Ending:
    return Ending(Completeness.CUT, reason)


def unsure(reason: str) -> Ending:
    return Ending(Completeness.UNSURE, reason)


def worst(endings: list[Ending]) -> Ending:
    """What the endings of a file's parts say of the file."""
    order = [Completeness.CUT, Completeness.NO_END_MARKER, Completeness.UNSURE, Completeness.WHOLE]
    return min(endings, key=lambda ending: order.index(ending.verdict), default=WHOLE)
