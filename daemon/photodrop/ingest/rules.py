"""Folder rules: a pattern gives its photos a priority, or turns their rendering off."""

from collections.abc import Sequence
from dataclasses import dataclass

from photodrop.store.records import Photo, Priority, State
from photodrop.watch.ignore import compile_patterns
from photodrop.watch.roots import Roots

TURNED_OFF = "a rule in the settings turns rendering off for it"


@dataclass(frozen=True)
class Rule:
    pattern: str  # as in .gitignore
    priority: Priority | None = None
    render: bool | None = None


class Rules:
    """Of the rules that match and have something to say, the last wins."""

    def __init__(self, rules: Sequence[Rule], roots: Roots) -> None:
        self._split = roots.split  # a pattern means the same in the inbox and in the library
        self._rules = [(rule, compile_patterns([rule.pattern])) for rule in reversed(rules)]

    def priority(self, path: str) -> Priority | None:
        for rule, matches in self._rules:
            if rule.priority is not None and matches(self._split(path)[1]):
                return rule.priority
        return None

    def is_off(self, path: str) -> bool:
        for rule, matches in self._rules:
            if rule.render is not None and matches(self._split(path)[1]):
                return not rule.render
        return False


def turned_off(photo: Photo) -> Photo:
    return photo._replace(
        state=State.IGNORED, reason=TURNED_OFF, due=None, maybe_moved=False, digest=None
    )
