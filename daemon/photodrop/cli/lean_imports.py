"""Imports aiohttp without 3 MB that the daemon would hold for ever, and never use."""

import os
from importlib import import_module

_WHILE_IMPORTING = {
    # It would load every trusted certificate twice. A hook loads them itself, if it needs them.
    "SSL_CERT_FILE": os.devnull,
    # Its compiled list class holds only a few callbacks, and brings in the C++ library.
    "FROZENLIST_NO_EXTENSIONS": "1",
}


def import_aiohttp() -> None:
    before = {name: os.environ[name] for name in _WHILE_IMPORTING if name in os.environ}
    os.environ.update(_WHILE_IMPORTING)
    try:
        import_module("aiohttp")
    finally:
        for name in _WHILE_IMPORTING:
            del os.environ[name]
        os.environ.update(before)
