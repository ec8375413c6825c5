"""Says which setting is wrong, why, and where it stands."""

import bisect
import difflib
import re
import tomllib
from collections.abc import Callable
from typing import Any

from pydantic_core import ErrorDetails

from photodrop.settings import LISTS_OF_TABLES, known_keys

Key = tuple[str | int, ...]  # names of tables and settings, and places in lists

_SECRETS = ("http.token", "http.viewer_token", "hooks.url", "hooks.headers")


def explain(error: ErrorDetails, origin: Callable[[Key], str]) -> str:
    key = tuple(part for part in error["loc"] if part != "[key]")
    name = ".".join(part for part in key if isinstance(part, str))
    if error["type"] == "missing":
        return f"{origin(key[:-1])}: the setting {name} is required"
    if error["type"] == "extra_forbidden":
        return f"{origin(key)}: {name} is not a setting{suggest(name, known_keys())}"
    if key[0] == "sources" and error["type"] in ("string_pattern_mismatch", "string_too_long"):
        return (
            f"{origin(key)}: a source's name has up to 64 letters, digits, _ and -, so it cannot "
            f"be {key[1]!r}"
        )
    why = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if name in LISTS_OF_TABLES and error["type"] in ("list_type", "model_type"):
        why = f"each {name[:-1]} is a table, written [[{name}]]"
    elif name == "hooks.command" and error["type"] == "list_type":
        why = 'it should be a list, as no shell splits it: ["/bin/program", "an argument"]'
    elif error["type"] in ("model_type", "dict_type"):
        why = f"it should be a table, written [{name}]"
    is_shown = not isinstance(error["input"], dict | list) and not name.startswith(_SECRETS)
    shown = f" (it is {error['input']!r})" if is_shown else ""
    return f"{origin(key)}: the setting {name} is wrong: {why}{shown}"


def suggest(wrong: str, known: list[str]) -> str:
    """A right name under the wrong table is the likeliest mistake, and then a misspelt one."""
    misplaced = [key for key in known if key.split(".")[-1] == wrong.split(".")[-1]]
    if len(misplaced) == 1:
        table, _, name = misplaced[0].rpartition(".")
        return f"; {name} belongs " + (f"under [{table}]" if table else "above the first [table]")
    return "".join(f"; did you mean {key}?" for key in difflib.get_close_matches(wrong, known, 1))


def holds(values: Any, key: Key) -> bool:
    for part in key:
        if isinstance(values, list):
            values = dict(enumerate(values))
        if not isinstance(values, dict) or part not in values:
            return False
        values = values[part]
    return True


def line_of(text: str, key: Key) -> int:
    """The line of a TOML text that sets `key`: the last one that it is not yet set before."""
    name = [part for part in key if isinstance(part, str)][-1]
    mention = re.compile(rf"(?m)^(?![ \t]*#).*?{re.escape(name)}['\"]?[ \t]*[=.\]]")
    starts = [found.start() for found in mention.finditer(text)] or [0]

    def is_set_before(start: int) -> bool:
        try:
            return holds(tomllib.loads(text[:start]), key)
        except tomllib.TOMLDecodeError:  # it starts inside a value of several lines
            return False

    start = starts[max(0, bisect.bisect_left(starts, True, key=is_set_before) - 1)]
    return text.count("\n", 0, start) + 1
