"""One original's way into the library from a source that is never written to. Every call blocks.

It is recorded only once its copy is durable. A crash before that leaves a copy that the next try
finds as a duplicate, or none.
"""

from photodrop.inbox.library import Library
from photodrop.inbox.mover import Mover
from photodrop.model.history import Filing, FilingOutcome, Stage
from photodrop.model.photo import Photo


class Copier(Mover):
    def move(self, library: Library, row: Photo, filing: Filing) -> None:
        proven = None
        with self._ignoring_events(filing):
            with self.open_source(row) as (folder, file):
                if filing.outcome is FilingOutcome.FILED:
                    filing = self._catalog.plan(filing)
                    self._bring(library, filing, folder, file)
                    proven = library.signature(filing.target)
                elif filing.is_duplicate:
                    library.secure(filing.target)
            self._catalog.record_import(row, filing, proven)

    def resume(self, library: Library, row: Photo, filing: Filing) -> None:
        """For a source whose files were moved until its mode was changed."""
        self._catalog.advance(filing, Stage.DONE)
        self._catalog.record_import(row, filing, None)
