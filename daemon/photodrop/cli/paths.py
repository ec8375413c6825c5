"""Between paths as people type them and as the catalog has them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from photodrop.model.roots import Roots, joined
from photodrop.store.errors import Refused


def roots_in(status: Mapping[str, Any]) -> Roots:
    return Roots(Path(status["drop"]), status["library"] and Path(status["library"]))


def known_as(roots: Roots, typed: Path) -> str:
    """Through any links on the way."""
    real = Path(os.path.realpath(typed))
    for name, root in roots.by_name.items():
        if real.is_relative_to(real_root := os.path.realpath(root)):
            return joined(name, *real.relative_to(real_root).parts)
    library = f" or the library {roots.library}" if roots.library else ""
    raise Refused(f"{typed.absolute()} is not in the drop folder {roots.drop}{library}")
