"""The orders that photos are listed in, and how people's names for things are compared."""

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


def natural_keys(paths: Sequence[str]) -> list[str]:
    """All the paths are worked on as one text, which is several times quicker than one by one."""
    # With the lowest sign for a slash, a folder's photos come before those of "that folder 2".
    parts = _NUMBER.split("\0".join(map(folded, paths)).replace("/", "\1"))
    # A number's length goes before its digits, so that a shorter number sorts first.
    numbers = {digits: digits.lstrip("0") for digits in set(parts[1::2])}
    keys = {digits: f"{len(number):03}{number}" for digits, number in numbers.items()}
    parts[1::2] = map(keys.__getitem__, parts[1::2])
    return "".join(parts).split("\0") if paths else []
