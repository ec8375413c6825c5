"""Ranges of paths, by which the catalog's indexes find a folder or a stem."""

import os


def bounds_of_stem(stem: str) -> tuple[bytes, bytes, bytes]:
    """The stem itself, and what every name sorts between that adds to it after a dot."""
    exact = os.fsencode(stem)
    return exact, exact + b".", exact + b"/"  # "/" follows "."


def bounds_below(folder: str) -> tuple[bytes, bytes]:
    """Every path below `folder`, and no other, sorts between these two."""
    if not folder:
        return b"", b"\xff" * 4096
    return os.fsencode(folder + "/"), os.fsencode(folder + "0")  # "0" follows "/"
