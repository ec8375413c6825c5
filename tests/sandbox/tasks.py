"""Functions for other processes to run."""

import os
import sys


def run(name, files):
    return {"copy": copy_reversed, "flood": flood}[name](*files)


def copy_reversed(source, target):
    target.write(source.read()[::-1])
    try:
        could_write = bool(source.write(b"x"))
    except OSError:
        could_write = False
    read_back = os.pread(target.fileno(), 6, 0).decode()
    return {"read back": read_back, "could write to the source": could_write}


def flood():
    for number in range(5000):
        print(f"complaint {number}".ljust(100), file=sys.stderr)
    return 5000


def forbid_parsing():
    """Make this process fail at any look into a file's boxes or its first bytes."""
    from photodrop.formats import boxes
    from photodrop.watch.reader import OpenPhoto

    def fail(*_, **__):
        raise RuntimeError("parsed in the supervisor")

    boxes.Box.__new__ = OpenPhoto.head = OpenPhoto.read = fail
