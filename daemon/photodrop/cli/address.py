"""Lets a command that knows only the folders find the daemon that is working on them."""

import threading
from contextlib import suppress
from pathlib import Path

from photodrop.settings import Address, parse_address

_NAME = "listen"


def leave_address(state: Path, address: Address) -> None:
    """Best effort and in the background, as the folder may be offline, full or hung."""

    def write() -> None:
        with suppress(OSError):
            (state / _NAME).write_text(f"{address}\n")

    threading.Thread(target=write, daemon=True).start()


def find_address(state: Path) -> Address | None:
    with suppress(OSError, ValueError):
        return parse_address((state / _NAME).read_text().strip())
    return None
