"""The orders that photos are listed in, and how people's names for things are compared."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

_ACCENTS = re.compile("[\u0300-\u036f]")
# Phones type curly quotes and dashes, and Unicode takes these letters for no accented ones.
_AS_TYPED = {"\u2018": "'", "\u2019": "'", "\u02bc": "'", "\u201c": '"', "\u201d": '"'}
_AS_TYPED |= {"\u2013": "-", "\u2014": "-", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i"}
_AS_TYPED |= {"æ": "ae", "œ": "oe"}
_UNTYPED = re.compile(f"[{''.join(_AS_TYPED)}]")
_NUMBER = re.compile("([0-9]+)")
_MOST_DIGITS = 20  # enough for a time in nanoseconds


class Order(StrEnum):
    PATH = "path"  # by its bytes
    NATURAL = "natural"  # by path, with numbers by their value, whatever the case or accents
    NEWEST = "newest"  # by capture time


class Cursor(NamedTuple):
    """A place in any of the orders. It outlasts the photo that it was taken from."""

    path: str
    taken: str = ""


def folded(text: str) -> str:
    """As someone would type it who does not bother with capitals or accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return _UNTYPED.sub(lambda found: _AS_TYPED[found[0]], bare)


def in_natural_order(paths: Sequence[str], after: str = "") -> list[str]:
    """Those of the paths that follow `after`, which need not be among them."""
    # Sorting is stable, so paths that differ only in case or accents keep this first order.
    paths = sorted([*paths, after])
    keys = _natural_keys(paths)
    ordered = [*map(paths.__getitem__, sorted(range(len(paths)), key=keys.__getitem__))]
    start = ordered.index(after)
    return ordered[start + ordered[start : start + 2].count(after) :]


def _natural_keys(paths: Sequence[str]) -> list[str]:
    """All the paths are worked on as one text, which is several times quicker than one by one."""
    # With the lowest sign for a slash, a folder's photos come before those of "that folder 2".
    parts = _NUMBER.split(folded("\0".join(paths).replace("/", "\1")))
    parts[1::2] = map(str.zfill, parts[1::2], itertools.repeat(_MOST_DIGITS))
    return "".join(parts).split("\0")
