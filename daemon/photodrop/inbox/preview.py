"""Filing in a dry run. Every decision is the real one, and only the catalog's copy is changed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from photodrop.engine import FilingContext
from photodrop.inbox.filer import Filer, FileShot, Task, Waits
from photodrop.inbox.files import open_folder
from photodrop.inbox.library import Library, require_readers_kept
from photodrop.inbox.mover import Mover
from photodrop.model.history import Filing, Stage
from photodrop.model.photo import Photo, Signature
from photodrop.watch.reader import OpenPhoto, open_photo
from photodrop.watch.tree import TreeView


class SimulatedLibrary(Library):
    """The real library, and the files that would have been filed, read where they still are."""

    def __init__(self, view: TreeView) -> None:
        super().__init__(view.roots.by_name[""], str(view.roots.library), view, owner="")
        self.arrivals: dict[str, Filing] = {}  # by their targets

    def is_free(self, path: str) -> bool:
        return path not in self.arrivals and super().is_free(path)

    def signature(self, path: str) -> Signature | None:
        filing = self.arrivals.get(path)
        return (filing.size, filing.mtime, 0) if filing else super().signature(path)

    def rename(self, path: str, new_path: str) -> None:
        """Its name is about to be an arrival's, and nothing looks for it under the new one."""

    def require_same_readers(self, source_folder: int, source: OpenPhoto, path: str) -> None:
        if super().signature(path):
            super().require_same_readers(source_folder, source, path)
            return
        # A new folder would be made like its parent, so the nearest one that exists stands in.
        nearest = next(each for each in Path(path).parents if (self.path / each).is_dir())
        with open_folder(self.path / nearest, "") as folder:
            require_readers_kept(source_folder, source, folder, source.fileno(), self.path / path)

    def open(self, path: str) -> AbstractContextManager[OpenPhoto]:
        if filing := self.arrivals.get(path):
            roots = self._view.roots
            return open_photo(str(roots.drop), roots.split(filing.source)[1], trust_lease=False)
        return super().open(path)


class SimulatedMover(Mover):
    def move(self, library: Library, row: Photo, filing: Filing) -> None:
        assert isinstance(library, SimulatedLibrary)
        with self.open_source(row) as (folder, file):
            library.require_same_readers(folder, file, filing.target)
        self._catalog.advance(filing, Stage.DONE)
        if not filing.is_duplicate:
            library.arrivals[filing.target] = filing
            self._catalog.enter(filing, (filing.size, filing.mtime, 0))
        self._catalog.leave_inbox(row.path)

    def resume(self, library: Library, row: Photo, filing: Filing) -> None:
        self._catalog.leave_inbox(row.path)


class PreviewFiler(Filer):
    def __init__(self, context: FilingContext) -> None:
        super().__init__(context)
        self._mover = SimulatedMover(context)
        self._simulated = SimulatedLibrary(context.view)

    def do(self, task: Task, waits: Waits) -> None:
        if isinstance(task, FileShot):  # the other tasks only tidy up
            super().do(task, waits)

    def _restore_hidden(self, waits: Waits) -> None:
        pass

    @contextmanager
    def _library(self) -> Iterator[Library]:
        yield self._simulated
