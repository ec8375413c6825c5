"""One original's way from the inbox to the library. Every call blocks.

At each instant the file is whole in one place at least. The history is only a record: whatever a
crash leaves is, once hidden files are put back, either not yet filed or a duplicate.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass

from photodrop.engine import FilingContext
from photodrop.inbox.errors import CannotRemove, Changed, Held, LibraryUnusable, reason_for
from photodrop.inbox.files import open_folder, path_of
from photodrop.inbox.library import Library
from photodrop.inbox.removal import Removal, RemovalOutcome
from photodrop.model.history import Filing, FilingOutcome, Stage
from photodrop.model.photo import Photo, Signature
from photodrop.model.roots import Mode, joined
from photodrop.watch.library_marker import library_around
from photodrop.watch.reader import NotAFile, OpenPhoto, open_photo, signature_of


@dataclass(frozen=True)
class PendingRemoval:
    """A hidden original that waits out a second quiet period."""

    removal: Removal
    filing: Filing


class Mover:
    def __init__(self, context: FilingContext) -> None:
        self._context = context
        self._catalog = context.catalog
        self._view = context.view
        self._root = context.root
        self._inbox = context.root.path
        self._hint = context.hint
        self.hidden: set[str] = set()  # the names of those that are pending
        # Why each file was put back, by its path and digest. To try it again now would be a loop.
        self.kept: dict[tuple[str, bytes], str] = {}

    @contextmanager
    def open_source(self, row: Photo) -> Iterator[tuple[int, OpenPhoto]]:
        """With its folder. Raises `Changed`, `Held` or `StillBeingWritten`."""
        folder, name = os.path.split(self._view.roots.split(row.path)[1])
        if self._root.mode is Mode.MOVE and (library := library_around(self._inbox / folder)):
            raise Held(f"it is in the library {library}, and no file is moved out of a library")
        trust_lease = not self._view.is_blind_at(row.path)
        try:
            with (
                open_folder(self._inbox, folder) as parent,
                open_photo(path_of(parent), name, trust_lease=trust_lease) as file,
            ):
                if signature_of(file.stat) != row.signature:
                    raise Changed
                yield parent, file
        except (FileNotFoundError, NotAFile):
            raise Changed from None

    def move(self, library: Library, row: Photo, filing: Filing) -> PendingRemoval | None:
        if reason := self.kept.get((row.path, filing.digest)):
            raise Held(reason)
        with self._ignoring_events(filing):
            with self.open_source(row) as (folder, file):
                if filing.is_duplicate:
                    library.require_same_readers(folder, file, filing.target)
                    has_left, proven = False, None
                else:
                    filing = self._catalog.plan(filing)
                    has_left = self._bring(library, filing, folder, file)
                    proven = library.signature(filing.target)
                    # A rename takes whatever has the name by then, and that may be a new file.
                    if has_left and not library.has_received(file, filing):
                        proven = None
            filing = self._catalog.advance(filing, Stage.DONE if has_left else Stage.PLACED)
            if proven:
                self._catalog.enter(filing, proven)
            if has_left:
                self._catalog.leave_inbox(row.path)
                return None
            return self._remove(library, filing, proven)

    def make_way(self, library: Library, sidecar: Filing, kept: str) -> None:
        """Keep a sidecar of the library under a suffix, so that a newer one can have its name."""
        library.rename(sidecar.target, kept)
        line = sidecar._replace(source=sidecar.target, target=kept, time=self._catalog.clock().wall)
        line = line._replace(outcome=FilingOutcome.REFILED, stage=Stage.PLANNED, id=0)
        self._catalog.advance(line, Stage.DONE)
        self._hint(sidecar.target, kept)

    def resume(self, library: Library, row: Photo, filing: Filing) -> PendingRemoval | None:
        """For an original that the library has had since a crash, or since it was left."""
        if reason := self.kept.get((row.path, filing.digest)):
            raise Held(reason)
        with self.open_source(row):
            pass
        with self._ignoring_events(filing):
            return self._remove(library, filing, None)

    def finish(
        self, library: Library | None, pending: PendingRemoval, proven: Signature | None = None
    ) -> PendingRemoval | None:
        """`proven` is the signature of a copy that has just been read back.

        Raises `OSError` if the file stays hidden.
        """
        removal, filing = pending.removal, pending.filing

        def is_in_library() -> bool:
            if library is None:
                return False
            if proven and library.signature(filing.target) == proven:
                return True
            library.secure(filing.target)
            return library.holds(filing.target, filing.size, filing.digest)

        self.hidden.discard(removal.hidden)
        with self._putting_back_on_error(pending):
            outcome = removal.finish(filing.digest, is_in_library)
        if outcome is RemovalOutcome.UNPROVEN:
            self.hidden.add(removal.hidden)
            return pending
        # If the library's copy has only been moved meanwhile, the next try finds it.
        if outcome is RemovalOutcome.KEPT and library and not library.is_free(filing.target):
            reason = (
                "it was put back in the inbox, as removing it failed, or the last check of its "
                f"copy {filing.target} did"
            )
            self.kept[filing.source, filing.digest] = reason
        self._catalog.advance(filing, Stage.DONE)
        self._hint(joined(self._root.prefix, removal.folder, removal.name))
        return None

    def _bring(self, library: Library, filing: Filing, folder: int, file: OpenPhoto) -> bool:
        """Whether it has left the inbox already."""
        try:
            return library.bring(folder, file, filing)
        except Exception as error:
            # If it may have arrived, the plan stays for the next scan to settle.
            is_refusal = isinstance(error, Changed | Held | LibraryUnusable)
            if is_refusal or library.is_free(filing.target):
                self._catalog.drop_plan(filing)
            raise

    def _remove(
        self, library: Library, filing: Filing, proven: Signature | None
    ) -> PendingRemoval | None:
        path = self._view.roots.split(filing.source)[1]
        try:
            trust_lease = not self._view.is_blind_at(filing.source)
            removal = Removal(self._inbox, path, trust_lease=trust_lease)
        except FileNotFoundError:
            self._catalog.advance(filing, Stage.DONE)
            return None
        except OSError as error:
            self._catalog.leave_inbox(filing.source, is_stuck=True)
            why = f"it cannot be removed from the inbox: {error.strerror}"
            raise CannotRemove(f"it is in the library as {filing.target}, but {why}") from None
        with self._putting_back_on_error(pending := PendingRemoval(removal, filing)):
            self._catalog.leave_inbox(filing.source)
        return self.finish(library, pending, proven)

    @contextmanager
    def _putting_back_on_error(self, pending: PendingRemoval) -> Iterator[None]:
        """An original must not stay under its hidden name, where nobody would look for it."""
        removal, digest = pending.removal, pending.filing.digest
        try:
            yield
        except Exception as error:
            with suppress(OSError):
                removal.undo()
                path = joined(self._root.prefix, removal.folder, removal.name)
                self.kept[path, digest] = reason_for(error)
                self._hint(path)
            raise

    def _ignoring_events(self, filing: Filing) -> AbstractContextManager[None]:
        paths = [filing.source, filing.target] if filing.has_placed_file else [filing.source]
        return self._context.ignoring_events(paths)
