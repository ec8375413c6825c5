"""Filing in a dry run. Every decision is the real one, and only the catalog's copy is changed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from photodrop.engine import FilingContext
from photodrop.inbox.access import LibraryAccess
from photodrop.inbox.filer import Filer
from photodrop.inbox.files import open_folder
from photodrop.inbox.library import Library, require_readers_kept
from photodrop.inbox.mover import Mover
from photodrop.inbox.tasks import (
    FileShot,
    Task,
    Waits,
)
from photodrop.inbox.temporaries import Temporaries
from photodrop.model.history import Filing, FilingOutcome, Stage
from photodrop.model.photo import Photo, Signature
from photodrop.model.roots import Mode
from photodrop.watch.library_marker import id_of_library
from photodrop.watch.reader import OpenPhoto, open_photo
from photodrop.watch.tree import TreeView

# For each path of the library that would change: where its file is now, or None if it would go.
Changes = dict[str, str | None]


class SimulatedLibrary(Library):
    """The real library, and the files that would have been filed, read where they still are."""

    def __init__(self, view: TreeView, changes: Changes) -> None:
        super().__init__(str(view.roots.library), view, Temporaries(owner=""))
        self.changes = changes

    def is_free(self, path: str) -> bool:
        return not self.changes[path] if path in self.changes else super().is_free(path)

    def signature(self, path: str) -> Signature | None:
        if path not in self.changes:
            return super().signature(path)
        found = (real := self.changes[path]) and super().signature(real)
        return (*found[:2], 0) if found else None

    def rename(self, path: str, new_path: str) -> None:
        self.changes |= {new_path: self.changes.get(path, path), path: None}

    def require_same_readers(self, source_folder: int, source: OpenPhoto, path: str) -> None:
        if super().signature(path):
            super().require_same_readers(source_folder, source, path)
            return
        # A new folder would be made like its parent, so the nearest one that exists stands in.
        nearest = next(each for each in Path(path).parents if (self.path / each).is_dir())
        with open_folder(self.path / nearest, "") as folder:
            require_readers_kept(source_folder, source, folder, source.fileno(), self.path / path)

    def open(self, path: str) -> AbstractContextManager[OpenPhoto]:
        if real := self.changes.get(path):
            return open_photo(*self._locate(real), trust_lease=False)
        return super().open(path)


class PreviewAccess(LibraryAccess):
    def __init__(self) -> None:
        super().__init__()
        self._changes = Changes()

    @contextmanager
    def open(self, context: FilingContext) -> Iterator[Library]:
        library = SimulatedLibrary(context.view, self._changes)
        with suppress(OSError):
            library.id = id_of_library(library.path)
            if library.id == context.catalog.library_id() or not context.catalog.library_id():
                self.journal.catch_up(library, context.catalog)
        yield library

    def save_history(self, library: Library, context: FilingContext) -> None:
        pass


class SimulatedMover(Mover):
    def move(self, library: Library, row: Photo, filing: Filing) -> None:
        assert isinstance(library, SimulatedLibrary)
        with self.open_source(row) as (folder, file):
            if self._root.mode is Mode.MOVE:
                library.require_same_readers(folder, file, filing.target)
        arrived = (filing.size, filing.mtime, 0) if filing.outcome is FilingOutcome.FILED else None
        if arrived:
            library.changes[filing.target] = filing.source
        if self._root.mode is Mode.COPY:
            self._catalog.record_import(row, filing, arrived)
            return
        self._catalog.advance(filing, Stage.DONE)
        if arrived:
            self._catalog.enter(filing, arrived)
        self._catalog.leave_inbox(row.path)

    def resume(self, library: Library, row: Photo, filing: Filing) -> None:
        self._catalog.leave_inbox(row.path)


class PreviewFiler(Filer):
    def _make_mover(self) -> Mover:
        return SimulatedMover(self._context)

    def do(self, task: Task, waits: Waits) -> None:
        if isinstance(task, FileShot):  # the other tasks only tidy up
            super().do(task, waits)

    def _restore_hidden(self, waits: Waits) -> None:
        pass
