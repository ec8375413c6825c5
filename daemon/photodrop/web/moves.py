"""Finds where a photo has gone, so that an open photo and a link to it can follow."""

from typing import NamedTuple

from photodrop.engine import Listing
from photodrop.model.events import Event, PhotoChanged
from photodrop.model.history import Filing
from photodrop.model.photo import Photo, State

MOST_REMEMBERED = 5000
_MOST_LOOKALIKES = 20


class _Trace(NamedTuple):
    """What tells a file under a new name."""

    id: int
    size: int
    mtime: int
    content: bytes | None

    @classmethod
    def of(cls, photo: Photo) -> "_Trace":
        return cls(photo.id, photo.size, photo.mtime, photo.content)


class Moves:
    """The history has what photodrop moved. What a person moved is remembered until a restart."""

    def __init__(self) -> None:
        self._forgotten: dict[str, _Trace] = {}  # by path, the earliest first

    def on_event(self, event: Event) -> None:
        if isinstance(event, PhotoChanged) and event.before and not event.after:
            self._forgotten[event.before.path] = _Trace.of(event.before)
            if len(self._forgotten) > MOST_REMEMBERED:
                del self._forgotten[next(iter(self._forgotten))]

    def new_path(self, listing: Listing, photo: Photo) -> str | None:
        """None for a photo that is where it was, or is nowhere."""
        if _is_shown(photo):
            return None
        trace = _Trace.of(photo) if photo.id else self._forgotten.get(photo.path)
        found = _renamed(listing, trace) if trace else None
        filing = None if found else listing.history.last_from(photo.path)
        # A camera uses its names again, so an earlier filing from this path may be another photo's.
        if filing and not (trace and trace.content not in (None, filing.digest)):
            found = filed_photo(listing, filing)
        return found.path if found else None


def filed_photo(listing: Listing, filing: Filing) -> Photo | None:
    """The library's file of this line of the history, wherever it is by now."""
    placed = listing.photo(listing.history.refiled(filing).target)
    twins = [*filter(_is_shown, listing.with_content(filing.size, filing.digest))]
    if _is_shown(placed) and (placed in twins or not twins):  # with none, it has been edited
        return placed
    return next((twin for twin in twins if twin.path != filing.source), None)


def _renamed(listing: Listing, trace: _Trace) -> Photo | None:
    """A file that is yet to be hashed goes by its size and mtime, which a rename keeps."""
    twins = listing.with_content(trace.size, trace.content) if trace.content else []
    alike = map(listing.photo, listing.lookalikes(trace.size, trace.mtime, _MOST_LOOKALIKES))
    unhashed = [each for each in alike if not (each.content and trace.content)]
    later = (each for each in (*twins, *unhashed) if each.id > trace.id and _is_shown(each))
    return next(later, None)


def _is_shown(photo: Photo) -> bool:
    return photo.shown_state not in (State.GONE, State.IMPORTED)
