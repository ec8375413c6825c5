"""What runs on a helper, inside a Dask worker."""

from functools import cache
from typing import Any

from photodrop import __version__
from photodrop.render import threads
from photodrop.render.fast_paths import LOADED, not_installed
from photodrop.render.plan import installed_extras


def version() -> str:
    """Every version has this function, under this name, so that any two can tell each other."""
    return __version__


@cache
def prepare() -> dict[str, Any]:
    """Gives its extras, and the fast paths that it has to do without."""
    from photodrop.ingest.trials import fault_of
    from photodrop.render.pipeline import prepare_process

    prepare_process()
    threads.limit = 1
    unusable = [path for path in set(LOADED) - not_installed() if fault_of(path)]
    return {"extras": sorted(installed_extras()), "unusable": [*map(str, unusable)]}
