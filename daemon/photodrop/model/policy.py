"""The settings that say what is to become of a photo. They can be swapped while work goes on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from photodrop.model.photo import Priority
from photodrop.model.roots import Roots
from photodrop.render.plan import Plan


@dataclass(frozen=True)
class FolderRule:
    pattern: str  # as in .gitignore
    priority: Priority | None = None
    render: bool | None = None


class PhotoPolicy(NamedTuple):
    """The policy as it applies to one path."""

    plan: Plan
    recipes: Mapping[str, str]  # of the renditions that it is to have, by their names
    priority: Priority | None  # where a rule gives one
    is_off: bool
    is_in_inbox: bool
    skip_paired_raw: bool
    keep_on_delete: bool
    settle_seconds: float
    roots: Roots


@dataclass(frozen=True, kw_only=True)
class Policy:
    roots: Roots
    plan: Plan
    max_file_size: int = 1_000_000_000
    rules: tuple[FolderRule, ...] = ()
    skip_paired_raw: bool = False
    keep_on_delete: bool = False
    settle_seconds: float = 5

    def for_path(self, path: str) -> PhotoPolicy:
        """Of the rules that match and have something to say, the last wins."""
        rest = self.roots.split(path)[1]  # a pattern means the same in the inbox and the library
        priority, render = None, True
        for rule, matches in self._matchers:
            if matches(rest):
                priority = priority if rule.priority is None else rule.priority
                render = render if rule.render is None else rule.render
        is_in_inbox = self.roots.is_in_inbox(path)
        return PhotoPolicy(
            plan=self.plan,
            recipes=self.recipes,
            priority=priority,
            is_off=not render,
            is_in_inbox=is_in_inbox,
            # Only rendering shows that a RAW is whole, and it must not be filed before that.
            skip_paired_raw=self.skip_paired_raw and not is_in_inbox,
            keep_on_delete=self.keep_on_delete,
            settle_seconds=self.settle_seconds,
            roots=self.roots,
        )

    @cached_property
    def recipes(self) -> Mapping[str, str]:
        return self.plan.recipes()

    @cached_property
    def _matchers(self) -> list[tuple[FolderRule, Callable[[str], bool]]]:
        return [(rule, compile_patterns([rule.pattern])) for rule in self.rules]


def compile_patterns(patterns: Iterable[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # most daemons have no patterns, and are spared its memory

    return GitIgnoreSpec.from_lines(patterns).match_file
