"""How many threads a decoder may use. It is process-wide, as it is in the decoders' libraries."""

import os

limit: int | None = None  # a worker sets this for each job; in other programs it is left alone


def allowed() -> int:
    return limit or min(4, len(os.sched_getaffinity(0)))
