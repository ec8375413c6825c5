"""Lists each setting's effective value and where it came from, with secrets masked."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, SecretStr

from photodrop.cli.layers import LayeredSettings
from photodrop.cli.mistakes import Key
from photodrop.cli.wiring import state_folder, worker_limits
from photodrop.settings.values import Address

Effective = dict[str, dict[str, Any]]  # "value" and "source", by dotted name


def effective(layered: LayeredSettings) -> Effective:
    settings = layered.settings
    max_workers, budget = worker_limits(settings)
    worked_out: dict[Key, object] = {
        ("state",): state_folder(settings, settings.output) if settings.output else settings.state,
        ("min_free",): settings.min_free or "1GB, or 2% if that is less",
        ("workers", "max"): max_workers,
        ("workers", "memory_budget"): budget,
    }
    return {
        ".".join(map(str, key)): {
            "value": _plain(worked_out.get(key, value)),
            "source": layered.origin(key),
        }
        for key, value in _leaves((), settings)
    }


def _leaves(key: Key, value: object) -> Iterator[tuple[Key, object]]:
    if isinstance(value, BaseModel | dict):
        for name, inner in dict(value).items():
            yield from _leaves((*key, name), inner)
    elif isinstance(value, list) and value and isinstance(value[0], BaseModel):
        for place, inner in enumerate(value):
            yield from _leaves((*key, place), inner)
    else:
        yield key, value


def _plain(value: object) -> object:
    # A secret's text is asterisks.
    return str(value) if isinstance(value, Path | Address | SecretStr) else value
