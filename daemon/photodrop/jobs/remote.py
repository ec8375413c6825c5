"""What runs on another machine, inside a Dask worker, and what the cluster's link needs of it."""

from functools import cache
from typing import Any

from photodrop.jobs.probe import fault_of
from photodrop.pool.failure import summarize
from photodrop.render import threads
from photodrop.render.fast_paths import LOADED, FastPath, not_installed
from photodrop.render.plan import installed_extras

__all__ = ["FastPath", "installed_extras", "prepare", "summarize"]


@cache
def prepare() -> dict[str, Any]:
    """Gives its extras, and the fast paths that it has to do without."""
    from photodrop.render.pipeline import prepare_process

    prepare_process()
    threads.limit = 1
    unusable = [path for path in set(LOADED) - not_installed() if fault_of(path)]
    return {"extras": sorted(installed_extras()), "unusable": [*map(str, unusable)]}
