"""The one function that any two versions of photodrop can call on each other through Dask."""

from photodrop import __version__


def version() -> str:
    """Every version has this function, under this name, so that any two can tell each other."""
    return __version__
