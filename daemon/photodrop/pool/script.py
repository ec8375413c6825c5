"""Lets a worker use what the parent's `__main__` defines, loading it only when that is needed."""

import os
import sys
from types import ModuleType

ALIAS = "__mp_main__"  # multiprocessing's name for it, which scripts already expect

Origin = tuple[str | None, str | None]  # module name, path

unloaded: Origin | None = None  # set in a worker
loading = False


def origin() -> Origin:
    main = sys.modules["__main__"]
    name = getattr(getattr(main, "__spec__", None), "name", None)
    path = getattr(main, "__file__", None)
    return (None if name == "__main__" else name), (path and os.path.abspath(path))


def load() -> None:
    """Make `__main__` the parent's, run under another name. Does nothing in the parent."""
    global unloaded, loading
    if unloaded is None or loading:
        return
    import runpy

    name, path = unloaded
    loading = True
    try:
        if name:
            content = runpy.run_module(name, run_name=ALIAS, alter_sys=True)
        elif path and os.path.isfile(path):
            content = runpy.run_path(path, run_name=ALIAS)
        else:
            raise ImportError("workers cannot import what was defined interactively: use a file")
    finally:
        loading = False
    main = ModuleType(ALIAS)
    vars(main).update(content)
    sys.modules["__main__"] = sys.modules[ALIAS] = main
    unloaded = None
