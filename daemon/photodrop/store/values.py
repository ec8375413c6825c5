"""How capture times, facts and sources are written in the catalog."""

import json
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from photodrop.formats.capture_time import CaptureTime, DateSource, choose
from photodrop.formats.recorded import Recorded, present
from photodrop.model.facts import Correction, Facts
from photodrop.model.roots import Mode, Root

_PLAIN_FACTS = "width", "height", "format", "camera", "duration", "is_hdr"


def time_columns(time: CaptureTime | None) -> tuple[str | None, str | None]:
    return (time.text, time.source.value) if time else (None, None)


@lru_cache(maxsize=64)  # a row is read many times in the course of its job
def time_from(text: str | None, source: str | None) -> CaptureTime | None:
    return CaptureTime.parse(text, DateSource(source)) if text and source else None


def facts_text(facts: Facts) -> str:
    times, *others = facts.recorded
    stored: dict[str, object] = {key: getattr(facts, key) for key in _PLAIN_FACTS}
    if not facts.is_legacy:
        stored["recorded"] = [[time_columns(time) for time in times], *others]
    if facts.correction != Correction():
        orientation, taken, credited = facts.correction
        stored["correction"] = orientation, time_columns(taken), credited
    return json.dumps(stored)


def facts_from(text: str) -> Facts:
    stored: dict[str, Any] = json.loads(text)
    facts = Facts(**{key: stored[key] for key in _PLAIN_FACTS if key in stored})
    if "correction" in stored:
        orientation, taken, credited = stored["correction"]
        facts = facts._replace(
            correction=Correction(orientation, time_from(*taken), _pairs(credited))
        )
    if "recorded" in stored:
        times, orientation, extension, rating, credited = stored["recorded"]
        known = present(time_from(*time) for time in times)
        return facts._replace(
            recorded=Recorded(known, orientation, extension, rating, _pairs(credited))
        )
    # Up to format 3 there was only `taken`.
    taken = choose([time_from(stored.get("taken"), DateSource.CAMERA.value)], datetime.now())
    return facts._replace(recorded=Recorded(present([taken])), is_legacy=True)


def _pairs(lists: list[list[str]]) -> tuple[tuple[str, str], ...]:
    return tuple((name, value) for name, value in lists)


def roots_text(roots: Iterable[Root]) -> str:
    return json.dumps(list(roots), default=str)


def roots_from(text: str) -> list[Root]:
    return [
        Root(name, prefix, Path(path), Mode(mode), *flags)
        for name, prefix, path, mode, *flags in json.loads(text)
    ]
