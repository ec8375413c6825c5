"""What "unchanged" means. Inode numbers are no part of it, as they are reused at once."""

import os

Signature = tuple[int, int, int]  # size, mtime and ctime, the times in nanoseconds

# The catalog's integers have 64 bits, and a camera with a wild clock can date a file past them.
_LATEST = 2**63 - 1


def signature_of(stat: os.stat_result) -> Signature:
    mtime = stat.st_mtime_ns
    if abs(mtime) > _LATEST:
        mtime = _LATEST if mtime > 0 else -_LATEST
    return stat.st_size, mtime, stat.st_ctime_ns
