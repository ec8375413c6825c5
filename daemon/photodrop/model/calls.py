"""What a hook is to be told. A call is stored with the change that has caused it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from photodrop.model.policy import compile_patterns

MOST_KEPT = 10_000  # of each hook's calls that were given up
COUNTED = "done", "failed", "removed", "filed"


class CallState(StrEnum):
    WAITING = "waiting"
    REPLAYED = "replayed"  # waiting again, and outside the limit on those that wait
    KEPT = "kept"  # given up, until a person has it replayed


@dataclass(frozen=True)
class Subscription:
    """What a hook wants to hear of."""

    key: str  # a digest of its command or URL, by which its calls outlast other changes to it
    events: tuple[str, ...]
    only: tuple[str, ...] = ()
    max_waiting: int = 1000

    @cached_property
    def matches(self) -> Callable[[str], bool]:
        return compile_patterns(self.only) if self.only else lambda _: True


class Call(NamedTuple):
    hook: str  # the key of its subscription
    notice_id: str  # the same for every hook, and at every try
    event: str
    path: str | None  # it follows the photo while the call waits
    details: Mapping[str, Any]
    time: float  # of the change, by the wall clock
    state: CallState = CallState.WAITING
    reason: str | None = None  # why it was given up
    id: int = 0


class CallCounts(NamedTuple):
    waiting: int = 0
    kept: int = 0
    oldest: float | None = None  # the time of the first that waits


def successors(old: Sequence[Subscription], new: Sequence[Subscription]) -> dict[str, str]:
    """The new key of each hook whose command or URL has been edited, by its old one."""
    old_keys, new_keys = ({each.key for each in hooks} for hooks in (old, new))
    added, found = [each for each in new if each.key not in old_keys], {}
    for before in (each for each in old if each.key not in new_keys):
        alike = (a for a in added if (a.events, a.only) == (before.events, before.only))
        if after := next(alike, None):
            added.remove(after)
            found[before.key] = after.key
    return found


def name_of(place: int) -> str:
    """A hook's place in the settings is its name."""
    return f"hooks.{place}"
