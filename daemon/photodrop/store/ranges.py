"""Ranges of paths, by which the catalog's indexes find a folder or a stem."""

import os

from photodrop.model.roots import Extent


def bounds_of_start(start: str) -> tuple[bytes, bytes, bytes]:
    """The name that `start` is without its last dot, and what all sort between that begin so."""
    low = os.fsencode(start)
    return low.removesuffix(b"."), low, low + b"\xff" * 256


def bounds_below(folder: str) -> tuple[bytes, bytes]:
    """Every path below `folder`, and no other, sorts between these two."""
    if not folder:
        return b"", b"\xff" * 4096
    return os.fsencode(folder + "/"), os.fsencode(folder + "0")  # "0" follows "/"


def within(extent: Extent) -> tuple[str, list[bytes]]:
    """A condition on the column `path`, and its parameters."""
    conditions = ["path > ? AND path < ?", *("NOT (path > ? AND path < ?)" for _ in extent.outside)]
    folders = extent.folder, *extent.outside
    return " AND ".join(conditions), [bound for each in folders for bound in bounds_below(each)]
