"""photodrop: renditions of the photos in a watched folder, and the pool that makes them."""

from importlib import import_module

# Not from `typing`, which is slow to import: Ctrl-C prints a traceback until `main` has begun.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from photodrop.pool import WorkerPool
    from photodrop.render.plan import fit_within
    from photodrop.render.resize import resize

__version__ = "0.2.0"
__all__ = ["WorkerPool", "fit_within", "resize"]

# Lazy, because every spawned worker imports this package again.
_HOMES = {
    "WorkerPool": "photodrop.pool",
    "fit_within": "photodrop.render.plan",
    "resize": "photodrop.render.resize",
}


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
