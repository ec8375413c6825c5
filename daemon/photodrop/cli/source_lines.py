"""How `status` and `once` describe a source, and a card."""

from collections.abc import Iterator
from typing import Any

from photodrop.model.photo import State

_LISTED = 10  # of each kind; --json has more
_LACKS = {
    "deleted": "skipped, as the library's copy was deleted or has changed",
    "held": "held",
    "ignored": "ignored",
}


def source_lines(source: dict[str, Any]) -> Iterator[str]:
    counts = source["photos"] | {"held": source["held"]}
    parts = [f"{count:,} {name}" for name, count in counts.items() if count and name != State.GONE]
    if source["online"] is False:
        parts.insert(0, "offline")
    is_card = source["removable"] and source["mode"] != "watch"
    if is_card and not source["card"]:
        parts = (
            ["no card"]
            if source["online"] is not None
            else ["not checked, as photodrop is stopped"]
        )
    yield f"{source['name']} ({source['mode']}, {source['path']}): {', '.join(parts) or 'empty'}"
    if source["card"]:
        yield from card_lines(source["card"])


def card_lines(card: dict[str, Any]) -> Iterator[str]:
    if card["safe"]:
        yield f"safe to format: every file on it is in the library ({card['in_library']:,} in all)"
    elif not card["checked"]:
        yield "do not format it: its import has not ended"
    else:
        yield f"do not format it: the library lacks {card['not_in_library']:,} of its files"
    for kind, words in _LACKS.items():
        yield from (f"{words}: {path.partition('/')[2]}" for path in card[kind][:_LISTED])
        if len(card[kind]) > _LISTED:
            yield f"and more that are {kind}, which --json lists"
