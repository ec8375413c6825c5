"""Which files are companions, and so are filed together: those of one shot."""

from collections.abc import Sequence
from dataclasses import dataclass

from photodrop.formats.capture_time import SAME_DAY, CaptureTime, DateSource
from photodrop.formats.sniff import has_photo_extension
from photodrop.model.companion_names import SidecarName, split
from photodrop.model.history import Filing
from photodrop.model.photo import MediaKind, Photo

_ONE_VISIT_SECONDS = 600


@dataclass(frozen=True)
class Original:
    """A file that has been read, and can be filed."""

    row: Photo
    digest: bytes
    taken: CaptureTime
    camera: str

    @property
    def kind(self) -> MediaKind:
        return MediaKind.of(self.row.path)

    @property
    def ending(self) -> str:
        """What follows the shot's stem in its name."""
        path = self.row.path
        if self.kind is not MediaKind.SIDECAR:
            return split(path)[1]
        name = SidecarName.of(path)
        return name.extension + name.ending


def awaited_by(path: str, staying: Sequence[str], has_photo_left: bool) -> str | None:
    """A video or a sidecar does not leave without its photo."""
    if MediaKind.of(path) < MediaKind.VIDEO:
        return None
    name = SidecarName.of(path) if MediaKind.of(path) is MediaKind.SIDECAR else None
    for other in staying:
        kind = MediaKind.of(other)
        is_leader = has_photo_extension(other) or kind is MediaKind.VIDEO
        # A sidecar that names no extension is the RAW's, if there is one.
        is_owner = name and name.is_of(other) and (name.extension or kind is MediaKind.RAW)
        if is_owner or (is_leader and not has_photo_left):
            return other
    return None


def owners_among(sidecar: Original, earlier: Sequence[Filing]) -> list[Filing]:
    """Only the latest shot of its name, even if that has since been deleted from the library.

    Of namesakes that came together, it is the still's.
    """
    name = SidecarName.of(sidecar.row.path)
    owners = [filing for filing in earlier if name.is_of(filing.source)]
    together = [each for each in owners if owners[0].time - each.time <= _ONE_VISIT_SECONDS]
    latest = min(together, key=lambda f: MediaKind.of(f.source) is MediaKind.VIDEO, default=None)
    return [each for each in owners if latest and split(each.target)[0] == split(latest.target)[0]]


def follows(original: Original, earlier: Filing, now: float) -> bool:
    """Whether a photo or a video is a companion of a file of its name. Cameras reuse names."""
    kind, own, theirs = MediaKind.of(earlier.source), original.taken, earlier.taken
    if kind is MediaKind.SIDECAR or split(earlier.source)[0] != split(original.row.path)[0]:
        return False
    if own.source.is_recorded:
        if theirs is None or theirs.source.is_last_resort:
            return False
        if own.agrees_with(theirs) or _are_comparable(original, kind, theirs):
            return own.agrees_with(theirs)
    gaps = now - earlier.time, abs(original.row.mtime - earlier.mtime) / 1e9
    return kind is not original.kind and min(gaps) <= SAME_DAY.total_seconds()


def can_be_of_one_shot(original: Original, leader: Original) -> bool:
    own, theirs = original.taken, leader.taken
    if not own.source.is_recorded or own.agrees_with(theirs):
        return True
    return not _are_comparable(original, leader.kind, theirs)


def _are_comparable(original: Original, kind: MediaKind, theirs: CaptureTime) -> bool:
    """Whether two times that differ show that the files are of two shots."""
    own = original.taken.source
    if own is theirs.source:
        return True
    # A RAW's export may have only the time of its editing, and one file's date can be corrected.
    are_stills = MediaKind.VIDEO not in (original.kind, kind)
    may_be_export = are_stills and own is DateSource.EXIF_MODIFIED
    return not may_be_export and theirs.source is not DateSource.SIDECAR
