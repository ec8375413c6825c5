"""The settings that say what is to become of a photo. They can be swapped while work goes on."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from photodrop.formats.sniff import has_video_extension
from photodrop.model.photo import MediaKind, Photo, Priority, Reason, ReasonCode
from photodrop.model.roots import Mode, Roots
from photodrop.render.plan import Plan, RenditionSpec
from photodrop.render.video.plan import CopySpec, VideoPlan

TURNED_OFF = Reason(ReasonCode.TURNED_OFF, "a rule in the settings turns rendering off for it")
FILED_ONLY = Reason(ReasonCode.FILED_ONLY, "a rule in the settings has it filed, and not rendered")
SEEN_BEFORE = Reason(ReasonCode.SEEN_BEFORE, "it has been imported before")
DELETED = Reason(
    ReasonCode.DELETED,
    "it was imported before, and has been deleted from the library or edited there; "
    "photodrop retry imports it again",
)
VIDEOS_OFF = Reason(ReasonCode.TURNED_OFF, "videos are turned off (the setting watch.videos)")


@dataclass(frozen=True)
class FolderRule:
    pattern: str  # as in .gitignore
    priority: Priority | None = None
    render: bool | None = None
    file: bool | None = None  # file it though it is not rendered


class Choice(NamedTuple):
    """Which photos get a rendition."""

    only: tuple[str, ...]  # patterns as in .gitignore; none for every path
    min_rating: int  # 0 leaves out only those that are rejected


class PhotoPolicy(NamedTuple):
    """The policy as it applies to one path."""

    plan: Plan
    recipes: Mapping[str, str]  # of the renditions that it can have, by their names
    least_ratings: Mapping[str, int]  # for those of them that not every photo gets
    copies: Collection[str]  # those of them that are playable copies
    on_view: Collection[str]  # those that are made only once someone has asked for them
    priority: Priority | None  # where a rule gives one
    off_reason: Reason | None  # why it is to have none
    is_only_checked: bool  # its job makes no rendition, and only shows that it can be filed
    is_kept_in_inbox: bool  # by a rule
    is_in_inbox: bool
    is_copied_from: bool
    skip_paired_raw: bool
    keep_on_delete: bool
    settle_seconds: float
    roots: Roots

    def allowed(self, photo: Photo) -> Mapping[str, str]:
        names = self.copies if photo.is_live_video else self.recipes
        return {name: self.recipes[name] for name in names if self.qualifies(photo.rating, name)}

    def wanted(self, rating: int, asked_for: Collection[str]) -> tuple[str, ...]:
        names = (name for name in self.recipes if self.qualifies(rating, name))
        return tuple(name for name in names if name not in self.on_view or name in asked_for)

    def qualifies(self, rating: int, name: str) -> bool:
        return rating >= self.least_ratings.get(name, rating)


@dataclass(frozen=True, kw_only=True)
class Policy:
    roots: Roots
    plan: Plan
    video: VideoPlan = field(default_factory=VideoPlan)
    renders_videos: bool = True
    on_view: frozenset[str] = frozenset()
    selections: Mapping[str, Choice] = field(default_factory=dict)  # by rendition
    max_file_size: int = 1_000_000_000
    rules: tuple[FolderRule, ...] = ()
    skip_paired_raw: bool = False
    keep_on_delete: bool = False
    settle_seconds: float = 5

    def for_photo(self, photo: Photo) -> PhotoPolicy:
        """What a rule has had filed without renditions gets none while that rule stands."""
        policy = self.for_path(photo.path)
        if photo.is_filed_only and photo.origin and self._rules_for(photo.origin).render is False:
            return policy._replace(off_reason=TURNED_OFF)
        return policy

    def for_path(self, path: str) -> PhotoPolicy:
        rule = self._rules_for(path)
        is_in_inbox, is_video = self.roots.is_in_inbox(path), has_video_extension(path)
        recipes = self.recipes if is_video else self.picture_recipes
        if self.selections:
            spellings = path, self.roots.split(path)[1]  # with its source's folder, and without
            others = [name for name, matches in self._only if not any(map(matches, spellings))]
            recipes = {name: recipe for name, recipe in recipes.items() if name not in others}
        copies = [spec.name for spec in self.video.copies if spec.name in recipes]
        # A sidecar has no renditions anyway, and is read for its photo's sake.
        is_off = rule.render is False and MediaKind.of(path) is not MediaKind.SIDECAR
        is_only_checked = is_off and is_in_inbox and bool(rule.file)
        off_reason = TURNED_OFF if is_off and not is_only_checked else None
        return PhotoPolicy(
            plan=self.plan,
            recipes={} if is_only_checked else recipes,
            least_ratings={
                n: each.min_rating for n, each in self.selections.items() if n in recipes
            },
            copies=[] if is_only_checked else copies,
            # Filing would wait for a copy, so that is made once the video is in the library.
            on_view=self.on_view.union(copies) if is_in_inbox else self.on_view,
            priority=rule.priority,
            off_reason=VIDEOS_OFF if is_video and not self.renders_videos else off_reason,
            is_only_checked=is_only_checked,
            is_kept_in_inbox=off_reason is not None,
            is_in_inbox=is_in_inbox,
            is_copied_from=self.roots.mode_at(path) is Mode.COPY,
            # Only rendering shows that a RAW is whole, and it must not be filed before that.
            skip_paired_raw=self.skip_paired_raw and not is_in_inbox,
            keep_on_delete=self.keep_on_delete,
            settle_seconds=self.settle_seconds,
            roots=self.roots,
        )

    def spec(self, name: str) -> RenditionSpec | CopySpec:
        return next((c for c in self.video.copies if c.name == name), None) or self.plan.spec(name)

    @property
    def fingerprint(self) -> str:
        """Of which renditions there are, and which photos get them."""
        return repr((self.recipes, self.selections))

    @cached_property
    def picture_recipes(self) -> Mapping[str, str]:
        return self.plan.recipes()

    @cached_property
    def recipes(self) -> Mapping[str, str]:
        return {**self.picture_recipes, **{spec.name: spec.recipe for spec in self.video.copies}}

    def _rules_for(self, path: str) -> FolderRule:
        """As one. Of the rules that match and have something to say, the last wins."""
        rest = self.roots.split(path)[1]  # a pattern means the same in the inbox and the library
        priority = render = file = None
        for rule, matches in self._matchers:
            if matches(rest):
                priority = priority if rule.priority is None else rule.priority
                render = render if rule.render is None else rule.render
                file = file if rule.file is None else rule.file
        return FolderRule(rest, priority, render, file)

    @cached_property
    def _only(self) -> list[tuple[str, Callable[[str], bool]]]:
        return [
            (n, compile_patterns(each.only)) for n, each in self.selections.items() if each.only
        ]

    @cached_property
    def _matchers(self) -> list[tuple[FolderRule, Callable[[str], bool]]]:
        return [(rule, compile_patterns([rule.pattern])) for rule in self.rules]


def compile_patterns(patterns: Iterable[str]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # most daemons have no patterns, and are spared its memory

    return GitIgnoreSpec.from_lines(patterns).match_file
