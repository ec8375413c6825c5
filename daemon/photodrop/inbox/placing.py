"""Reads an original, and chooses its path in the library."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from photodrop.formats.video import Video, examine_video
from photodrop.inbox import books, dates, shots
from photodrop.inbox.errors import Changed, Held
from photodrop.inbox.files import digest_of
from photodrop.inbox.library import Library
from photodrop.inbox.search import MovedFileSearch
from photodrop.inbox.shots import Kind, Original
from photodrop.inbox.template import folder_for
from photodrop.ingest.config import Config
from photodrop.ingest.ledger import Desk
from photodrop.store.history import Filing
from photodrop.store.names import NAME_MAX, shortened
from photodrop.store.records import Photo
from photodrop.watch.reader import NotAFile, OpenPhoto
from photodrop.watch.roots import joined

_ROOM_FOR_ENDINGS = len(".heic.xmp")


def examine(member: books.Member, file: OpenPhoto) -> Original:
    row, facts = member.row, member.facts
    video = examine_video(file) if shots.kind_of(row.path) is Kind.VIDEO else Video()
    if video.is_cut:
        raise Held("the video is cut short; let the copy finish, or copy it again")
    digest = digest_of(file)
    if row.digest not in (None, digest):
        raise Changed
    taken = _time_taken(facts, video)
    local = taken if taken and not taken.tzinfo else None
    date = local or dates.in_name(os.path.basename(row.path)) or taken or dates.of_mtime(row.mtime)
    return Original(row, digest, taken, date, str(facts.get("camera", "")))


def _time_taken(facts: Mapping[str, object], video: Video) -> datetime | None:
    local = dates.in_facts(facts) or video.local_time
    header = dates.believed(video.header_time)
    return dates.believed(local) or (header and header.astimezone())


def stem_by_template(config: Config, original: Original) -> str:
    source_folder, stem = os.path.split(config.roots.split(shots.split(original.row.path)[0])[1])
    return joined(folder_for(config.template, original.date, original.camera, source_folder), stem)


class Placer:
    def __init__(
        self,
        library: Library,
        desk: Desk,
        search: MovedFileSearch,
        is_ignored: Callable[[str], bool],
    ) -> None:
        self._library = library
        self._ask = desk.ask
        self._config = desk.ledger.config
        self._search = search
        self._is_ignored = is_ignored

    def in_order(self, originals: Sequence[Original]) -> list[Original]:
        if len(originals) < 2:
            return [*originals]
        return sorted(originals, key=lambda each: each.turn(is_new=not self._twin_of(each)))

    def place(self, original: Original, followers: Sequence[Original]) -> tuple[str, bool]:
        """Its path in the library, and whether its content is there already."""
        if twin := self._twin_of(original):
            return twin, True
        beside = self._beside_companion(original)
        if beside is None and original.kind is Kind.SIDECAR:
            raise Held("it is a sidecar, and no photo of its name has been filed")
        stem, ending = beside or (stem_by_template(self._config, original), original.ending)
        for candidate in _candidates(stem, original.digest):
            if self._library.holds(candidate + ending, original.row.size, original.digest):
                return candidate + ending, True
            if self._library.is_free(candidate + ending) and (
                beside
                or (
                    self._has_room(candidate, followers)
                    and not self._is_anothers(candidate, original)
                )
            ):
                if self._is_ignored(candidate + ending):
                    raise Held(f"its place in the library, {candidate + ending}, is ignored")
                return candidate + ending, False
        raise Held(f"every name that it could have in the library is taken, such as {stem}{ending}")

    def _twin_of(self, original: Original) -> str | None:
        """Many sidecars are alike, and each belongs to its own photo."""
        if original.kind is Kind.SIDECAR:
            return None
        rows = self._ask(books.possible_twins, original.row.size, original.digest)
        for row in rows:
            is_alike = not row.absence and row.signature == original.row.signature
            if is_alike and self._shares_folder(row, original.row):
                raise Held(f"it is the library's own {row.path}, seen through a mount")
        lost = []
        for row in rows:
            digest = self._library.digest(row.path)
            if digest == original.digest:
                return row.path
            if self._library.signature(row.path) != row.signature:
                lost.append(row.path)
            elif digest:
                self._ask(books.note_content, row, digest)
        if lost:
            return self._search.find(self._library, lost, original.row.size, original.digest)
        return None

    def _shares_folder(self, one: Photo, other: Photo) -> bool:
        absolute = self._config.roots.absolute
        return absolute(one.path).parent.samefile(absolute(other.path).parent)

    def _is_anothers(self, stem: str, original: Original) -> bool:
        """Whether a file of another time has this stem, and would pass for a companion."""
        for row, facts in self._ask(books.rows_of, stem):
            video = Video()
            if shots.kind_of(row.path) is Kind.VIDEO:
                with suppress(OSError, NotAFile), self._library.open(row.path) as file:
                    video = examine_video(file)
            taken = _time_taken(facts, video)
            if taken and original.taken and not shots.agree(taken, original.taken):
                return True
        return False

    def _beside_companion(self, original: Original) -> tuple[str, str] | None:
        path = original.row.path
        for earlier in self._ask(books.earlier_filings, shots.split(path)[0]):
            if shots.follows(original, earlier) and (target := self._path_now(earlier)):
                stem, ending = shots.split(target)
                if shots.owner_of(path):
                    return stem, ending + os.path.splitext(path)[1]
                if original.kind is Kind.SIDECAR or self._has_room(stem, [original]):
                    return stem, original.ending
        return None

    def _path_now(self, earlier: Filing) -> str | None:
        if not self._library.is_free(earlier.target):
            return earlier.target
        return self._search.find(self._library, [earlier.target], earlier.size, earlier.digest)

    def _has_room(self, stem: str, originals: Sequence[Original]) -> bool:
        return all(
            self._library.is_free(stem + each.ending)
            or self._library.holds(stem + each.ending, each.row.size, each.digest)
            for each in originals
        )


def _candidates(stem: str, digest: bytes) -> Iterator[str]:
    """The suffix comes from the content, so that it is the same at every try."""
    yield stem
    folder, name = os.path.split(stem)
    for length in (8, 16):
        suffix = f"~{digest.hex()[:length]}"
        yield joined(folder, shortened(name, NAME_MAX - len(suffix) - _ROOM_FOR_ENDINGS) + suffix)
